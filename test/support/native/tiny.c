// A compiler of elementwise graphs. Step i makes the value `first + i`, and reads earlier ones.
#include <math.h>

enum { IDENTITY, NEG, ABS, ADD, SUB, MUL };

struct step {
  int op, x, y;
};

static void fold_negation(struct step *step, const struct step *negation) {
  if (step->op == NEG) {
    *step = (struct step){IDENTITY, negation->x, negation->x};
  } else if (step->op == ABS) {
    step->x = negation->x;
  }
}

int tiny_optimize(struct step *steps, int count, int first) {
  for (int at = 0; at < count; at++) {
    struct step *step = &steps[at];
    if (step->x >= first + at) {
      if (step->op == NEG) {
        return -2;
      }
      return -1;
    }
    if (step->x >= first && steps[step->x - first].op == NEG) {
      fold_negation(step, &steps[step->x - first]);
    }
  }
  return 0;
}

void tiny_run(int op, const float *x, const float *y, float *result, int size) {
  for (int at = 0; at < size; at++) {
    switch (op) {
      case NEG:
        result[at] = -x[at];
        break;
      case ABS:
        result[at] = fabsf(x[at]);
        break;
      case ADD:
        result[at] = x[at] + y[at];
        break;
      case SUB:
        result[at] = x[at] - y[at];
        break;
      case MUL:
        result[at] = x[at] * y[at];
        break;
      default:
        result[at] = x[at];
    }
  }
}
