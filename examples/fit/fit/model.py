def least_squares(points):
    """The slope of the best line through the origin."""
    return sum(x * y for x, y in points) / sum(x * x for x, _ in points)


def residuals(points, slope):
    return [(x, y - slope * x) for x, y in points]
