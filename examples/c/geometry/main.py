# tenon build geometry.tn --emit shared
# python3 main.py
import ctypes


class Point(ctypes.Structure):
    _fields_ = [("x", ctypes.c_double), ("y", ctypes.c_double)]


class Bounds(ctypes.Structure):
    _fields_ = [("low", Point), ("high", Point)]


def show(point: Point) -> None:
    print(f"({point.x:g}, {point.y:g})")


geometry = ctypes.CDLL("./libgeometry.so")
geometry.bounds.restype = Bounds
geometry.scale.restype = Point

points, count = (Point * 3)(Point(4, 1), Point(-2, 3), Point(0, -5)), ctypes.c_size_t(3)
geometry.sweep(points, count, ctypes.CFUNCTYPE(None, Point)(show))
show(geometry.scale(geometry.bounds(points, count).high, ctypes.c_double(2)))
