"""A made-up table of credit applicants. It describes no real person and no real lender."""

import csv
import io
import math
import random

TARGET = "outcome"
ADVERSE = "default"

# Each category: (its share of applicants, what it adds to the log-odds of default).
_EMPLOYMENT = {
    "permanent": (55, -0.5),
    "temporary": (16, 0.9),
    "self-employed": (14, 0.3),
    "retired": (9, -0.3),
    "unemployed": (6, 2.0),
}
_HOUSING = {"own": (28, -0.8), "mortgage": (27, -0.3), "rent": (35, 0.5), "with family": (10, 0.3)}
_PURPOSE = {"car": (30, 0.0), "home repair": (25, -0.2), "study": (12, 0.0), "other debts": (33, 0.5)}


def made_up_applicants(rows: int = 4000, seed: int = 0) -> bytes:
    """The table as CSV, with categories, blanks and noise. One seed always gives the same bytes."""
    chance = random.Random(seed)
    applicants = [_applicant(chance) for _ in range(rows)]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(applicants[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(applicants)
    return text.getvalue().encode()


def _applicant(chance: random.Random) -> dict[str, object]:
    employment, employment_risk = _draw(chance, _EMPLOYMENT)
    housing, housing_risk = _draw(chance, _HOUSING)
    purpose, purpose_risk = _draw(chance, _PURPOSE)
    working = employment not in ("retired", "unemployed")
    income = int(round(chance.lognormvariate(8.4 if working else 7.8, 0.45), -1))
    amount = int(round(chance.lognormvariate(9.4, 0.6), -2))
    debt_ratio = round(chance.betavariate(2, 5), 2)
    years_in_job = int(chance.expovariate(1 / 6))
    late_payments = int(chance.expovariate(1.1))

    log_odds = (
        -3.2
        + employment_risk
        + housing_risk
        + purpose_risk
        + 1.1 * min(late_payments, 3)
        + 1.1 * math.log(amount / income)
        + (2.2 if debt_ratio > 0.45 else 0)
        - (0.08 * min(years_in_job, 15) if working else 0)
    )
    defaults = chance.random() < 1 / (1 + math.exp(-log_odds))
    # As in real files, a blank carries information: those who default leave the income out more often.
    states_income = chance.random() > (0.10 if defaults else 0.04)
    return {
        "monthly_income": income if states_income else None,
        "amount": amount,
        "debt_ratio": debt_ratio if chance.random() > 0.06 else None,
        "late_payments": late_payments,
        "employment": employment,
        "years_in_job": years_in_job if working else None,
        "housing": housing if chance.random() > 0.03 else None,
        "purpose": purpose,
        TARGET: ADVERSE if defaults else "repaid",
    }


def _draw(chance: random.Random, categories: dict[str, tuple[int, float]]) -> tuple[str, float]:
    [name] = chance.choices(list(categories), [share for share, _ in categories.values()])
    return name, categories[name][1]
