"""Gradients against central differences of the public statistics, in double."""

import numpy as np
import pytest

from sklilp.steerable import CONSTRAINTS
from sklilp.steerable._layout import Relations, Statistics
from sklilp.steerable.synthesis._gamut import Gamut
from sklilp.steerable.synthesis._gradient import statistics_gradient
from sklilp.steerable.synthesis._lbfgs import Point, descend
from sklilp.steerable.synthesis._loss import Loss
from sklilp.steerable.synthesis._model import Model
from sklilp.steerable.synthesis._target import estimate_variances, make_target


def skewed_noise(shape, seed):
    return np.random.default_rng(seed).gamma(2, size=shape).astype(np.float32)


def assert_is_gradient(shape, model, group):
    rng, shape = np.random.default_rng(0), (model.n_planes, *shape)
    image = skewed_noise(shape, 1)
    weights = np.zeros(model.width)
    is_own = group in Statistics._fields
    parts = model.by_plane(weights) if is_own else model.relations(weights)
    chosen = getattr(parts, group.removeprefix("joint "))
    chosen[:] = rng.normal(size=chosen.shape)
    model.by_plane(weights).pixel[:, 4:] = 0

    gradient = statistics_gradient(image, weights, model)

    for nudge in 1e-6 * rng.normal(size=(2, *shape)):
        change = weights @ (model.measure(image + nudge) - model.measure(image - nudge))
        tolerance = 1e-9 * float(np.linalg.norm(gradient))
        assert (gradient * nudge).sum() == pytest.approx(change / 2, abs=tolerance)


@pytest.mark.parametrize("group", Statistics._fields)
@pytest.mark.parametrize(
    ("shape", "model"),
    [
        ((64, 64), Model(4, 4, 7)),
        ((37, 50), Model(3, 3, 5)),
        ((40, 24), Model(2, 6, 9)),
        ((8, 9), Model(5, 2, 3)),  # padded by more than its own size
        ((37, 50), Model(3, 3, 5, n_planes=3)),
    ],
)
def test_gradient_of_each_kind_of_statistic(shape, model, group):
    assert_is_gradient(shape, model, group)


@pytest.mark.parametrize("group", [x for x in Relations._fields if x != "gamut"])
@pytest.mark.parametrize(
    ("shape", "model"), [((37, 50), Model(3, 3, 5, 3)), ((32, 32), Model(2, 4, 3, 2))]
)
def test_gradient_of_each_relation_between_planes(shape, model, group):
    assert_is_gradient(shape, model, f"joint {group}")


@pytest.mark.parametrize("n_planes", [1, 3])
@pytest.mark.parametrize("constraints", [CONSTRAINTS, ["marginal"], ["phase"]])
def test_gradient_of_the_loss(constraints, n_planes):
    rng, model = np.random.default_rng(0), Model(3, 4, 5, n_planes)
    shape = n_planes, 45, 48
    row = model.measure(rng.random(shape))  # with a range that the image exceeds
    units = [
        estimate_variances(model.split(x), model, CONSTRAINTS)
        for x in model.planes(row)
    ]
    variances, octaves = map(np.array, zip(*units, strict=True))
    target = make_target(row, model, CONSTRAINTS, variances, octaves, shape[1:], rng)
    if n_planes > 1:
        gamut = Gamut.of(np.tile([-1, 1], (6, 1)), np.zeros(3), np.eye(3))
        target = target._replace(gamut=gamut)
    loss = Loss(target, constraints)
    image, nudge = skewed_noise(shape, 1) - 2, 1e-6 * rng.normal(size=shape)

    change = loss.evaluate(image + nudge).loss - loss.evaluate(image - nudge).loss

    gradient = loss.evaluate(image).gradient()
    assert (gradient * nudge).sum() == pytest.approx(change / 2, rel=1e-3)


def test_descent_solves_an_ill_conditioned_quadratic_and_then_ends():
    stiffness = np.geomspace(1, 1e4, 64, dtype=np.float32).reshape(1, 8, 8)

    def evaluate(x):
        loss = float((stiffness * (x - 1) ** 2).sum()) / 2
        return Point(x, loss, lambda: stiffness * (x - 1))

    start = evaluate(np.zeros((1, 8, 8), np.float32))
    points = list(descend(evaluate, lambda g: g / np.sqrt(stiffness), start))

    assert (np.diff([point.loss for point in points]) < 0).all()
    assert len(points) < 100
    np.testing.assert_allclose(points[-1].image, 1, atol=1e-3)
