"""Recover the sides of boxes from models that were trained to predict other things."""

import levelset
import numpy as np
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

# %% Nobody sees the sides, only twelve sensors that mix them.
random = np.random.default_rng(0)
sides = random.uniform(1, 2, (3000, 3))
X = np.tanh(0.4 * (sides - 1.5) @ random.normal(size=(3, 12)))
length, width, height = sides.T

# %% Others have trained models on those sensors. We know only which sides each depends on.
targets = [
    (length * width, ["length", "width"]),
    (length / width, ["length", "width"]),
    (length + 3 * width, ["length", "width"]),
    (length * height, ["length", "height"]),
    (length / height, ["length", "height"]),
    (length + 3 * height, ["length", "height"]),
    (width * height, ["width", "height"]),
    (width / height, ["width", "height"]),
    (width + 3 * height, ["width", "height"]),
]
depends = [
    (make_pipeline(PolynomialFeatures(), Ridge(1e-6)).fit(X, y), factors)
    for y, factors in targets
]

# %% The table alone says whether the factors can be told apart.
print(levelset.audit(depends[:3]))

# %% With all nine they can, and the third model of each pair tests the table. The fit sees no label.
disentangler = levelset.Disentangler(depends).fit(X)
print(disentangler.result_)
assert all(disentangler.trusted_.values())

# %% Each factor comes back up to a monotone map, so compare ranks.
factors = disentangler.transform(X)
for name, found, true in zip(disentangler.get_feature_names_out(), factors.T, sides.T):
    agreement = abs(np.corrcoef(found.argsort().argsort(), true)[0, 1])
    print(f"{name}: {agreement:.3f}")
    assert agreement > 0.98
