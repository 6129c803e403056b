// tenon build geometry.tn --emit shared
// tenon build geometry.tn --emit header -o geometry.h
// cc main.c -L. -lgeometry -Wl,-rpath,. -o main && ./main
#include <stdio.h>

#include "geometry.h"

static void show(Point point) { printf("(%g, %g)\n", point.x, point.y); }

int main(void) {
    Point points[] = {{4, 1}, {-2, 3}, {0, -5}};
    sweep(points, 3, show);
    show(scale(bounds(points, 3).high, 2));
}
