import pyarrow as pa

from sapwood.parallel import cores


def test_reading_keeps_to_the_usable_cores(run, tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(cores, "usable_cores", lambda: 1)
    data, model = tmp_path / "data.csv", tmp_path / "model.sapwood"
    data.write_text("x,y\n" + "1,a\n2,b\n" * 20)
    for words in (("fit", data, "--target", "y", "-o", model), ("predict", model, data)):
        pa.set_cpu_count(3)
        run(*map(str, words))
        assert pa.cpu_count() == 1
