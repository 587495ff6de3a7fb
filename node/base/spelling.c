#include "node/base/spelling.h"

#include <glib.h>
#include <stdint.h>

enum { MAX_LENGTH = 127 };

unsigned spelling_distance(const char *a, const char *b, unsigned limit)
{
    size_t a_length = strlen(a), b_length = strlen(b);
    if (MAX(a_length, b_length) > MAX_LENGTH || a_length >= b_length + limit || b_length >= a_length + limit)
        return limit;

    uint8_t costs[MAX_LENGTH + 1][MAX_LENGTH + 1];
    for (size_t i = 0; i <= a_length; i++) {
        unsigned least = limit; /* of this row. No later row has less */
        for (size_t j = 0; j <= b_length; j++) {
            unsigned cost = i + j;
            if (i > 0 && j > 0)
                cost = MIN(MIN(costs[i - 1][j], costs[i][j - 1]) + 1,
                           costs[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost = MIN(cost, costs[i - 2][j - 2] + 1U);
            costs[i][j] = cost;
            least = MIN(least, cost);
        }
        if (least == limit)
            return limit;
    }
    return costs[a_length][b_length];
}
