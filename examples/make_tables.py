"""Write the two simulated tables of the manual. Run it in the repository's root."""

import numpy as np
import pandas as pd


def loans(rng: np.random.Generator, n: int) -> pd.DataFrame:
    issued = np.datetime64("2023-01-01") + np.sort(rng.integers(730, size=n))
    income = rng.lognormal(3.8, 0.45, n).round() * 1000
    debt_ratio, late_payments = rng.beta(2, 4, n).round(2), rng.poisson(0.5, n)
    purpose = rng.choice(["business", "car", "home", "refinance"], n)
    home = rng.choice(["mortgage", "own", "rent"], n)
    risk = -3 + 4 * debt_ratio - 1.2 * np.log(income / 45_000) + 0.6 * late_payments
    risk += 0.9 * (purpose == "business") - 0.5 * (home == "own")
    outcome = np.where(risk + rng.logistic(size=n) > 0, "default", "repaid")
    income[rng.random(n) < 0.06] = np.nan
    columns = {"issued": issued, "income": income, "debt_ratio": debt_ratio}
    columns |= {"late_payments": late_payments, "purpose": purpose, "home": home}
    return pd.DataFrame(columns | {"outcome": outcome})


def policies(rng: np.random.Generator, n: int) -> pd.DataFrame:
    age, power = rng.integers(18, 80, n), rng.integers(4, 20, n) * 10
    area = rng.choice(["city", "rural", "suburb", "town"], n)
    years = np.minimum(rng.uniform(0.05, 5, n), (age - 17) / 2).round(2)
    rate = 0.1 * (1 + 3 * np.exp((18 - age) / 8)) * np.where(area == "city", 1.9, 1)
    claims = rng.poisson(years * rate)
    paid = rng.gamma(2 * claims, 8 * power).round()
    columns = {"age": age, "area": area, "power_kw": power}
    return pd.DataFrame(columns | {"years": years, "claims": claims, "paid": paid})


if __name__ == "__main__":
    for make, n in ((loans, 2500), (policies, 5000)):
        table = make(np.random.default_rng(0), n)
        table.to_csv(f"examples/{make.__name__}.csv", index=False, float_format="%g")
