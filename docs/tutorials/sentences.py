"""From sentences to factors, and to an embedding in which one of them is hidden.

It downloads all-MiniLM-L6-v2 (90 MB), and needs huggingface_hub and tokenizers.
"""

from itertools import combinations

import levelset
import numpy as np
from huggingface_hub import hf_hub_download
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from tokenizers import Tokenizer

# %% Each review tells of a rating, a temperature and an age, among other things.
WORDS = {
    "rating": [
        "disgusting",
        "awful",
        "poor",
        "mediocre",
        "decent",
        "good",
        "excellent",
    ],
    "warmth": ["freezing", "cold", "chilly", "cool", "mild", "warm", "hot"],
    "age": ["18", "26", "34", "42", "50", "58", "66", "74"],
    "dish": ["soup", "pizza", "curry", "steak", "salad", "risotto"],
    "form": [
        "At {age} I ate {rating} {dish} one {warmth} day.",
        "The {dish} was {rating} in {warmth} weather. I am {age}.",
        "A {warmth} night. A diner of {age} found the {dish} {rating}.",
    ],
}
random = np.random.default_rng(0)
levels = {name: random.integers(len(own), size=2400) for name, own in WORDS.items()}
chosen = [
    {name: WORDS[name][own[row]] for name, own in levels.items()} for row in range(2400)
]
sentences = [words["form"].format(**words) for words in chosen]

# %% The published ONNX file runs as it is. It gives 384 numbers for each token, which are averaged.
REPOSITORY = "Xenova/all-MiniLM-L6-v2"
tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
tokenizer.enable_padding()
encoded = tokenizer.encode_batch(sentences)
mask = np.array([row.attention_mask for row in encoded])
tokens = {
    "input_ids": [row.ids for row in encoded],
    "attention_mask": mask,
    "token_type_ids": 0 * mask,
}
encoder = levelset.load(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
by_token = encoder.transform(tokens).reshape(*mask.shape, -1)
embedded = np.einsum("rt,rtc->rc", mask / mask.sum(axis=1, keepdims=True), by_token)

# %% Others have trained models on 600 reviews. We know only which two factors each depends on.
X, trained = embedded[600:], slice(600)
depends = [
    (
        RidgeCV([0.01, 0.1, 1]).fit(
            embedded[trained], (levels[p] + weight * levels[q])[trained]
        ),
        [p, q],
    )
    for p, q in combinations(["rating", "warmth", "age"], 2)
    for weight in (1, -1, 2)
]

# %% The factors of the other reviews come from those models, with no label.
found = levelset.disentangle(X, depends)
print(found)
assert all(factor["trusted"] for factor in found.factors)

# %% Hide the rating. The map is fitted on 1,200 reviews, and serves for the rest.
eraser = levelset.Eraser("rating").fit(X[:1200], found.to_frame()[:1200])
print(eraser.result_)
erased = eraser.transform(X)

# %% Only here are the true levels used: boosted trees try to read them from the mapped embedding.
scores = {}
for name in ("rating", "warmth", "age"):
    true = levels[name][600:]
    probe = HistGradientBoostingRegressor(max_iter=60, max_features=0.1, random_state=0)
    scores[name] = probe.fit(erased[:1200], true[:1200]).score(
        erased[1200:], true[1200:]
    )
    print(f"{name}: R² {scores[name]:.2f}")
assert scores["rating"] < 0.15 and min(scores["warmth"], scores["age"]) > 0.85
