import random


def sample(a, seed, points, noise):
    """Noisy points on the line through the origin with the slope a."""
    rng = random.Random(seed)
    xs = [rng.uniform(0, 10) for _ in range(points)]
    return [(x, a * x + rng.gauss(0, noise)) for x in xs]
