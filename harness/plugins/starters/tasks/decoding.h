/* One step of generation: the top k, then top-p and min-p, then a draw. The answer is the text so far,
 * padded with n. A new text begins when all of its places are taken. */

#include "best.h"

/* What lasts from call to call. It starts as zeros. */
typedef struct state {
    double temperature, top_p, min_p;
    uint64_t top_k, random, length;
    uint32_t text[32], ids[1024];
    float logits[1024];
} state;

/* Reads the task's settings, untimed. Returns NULL, or why the plugin does not take the problem. */
static const char *set_up(const topk_problem *problem, state *self) {
    const uint64_t top_k = (uint64_t)number(problem, "top_k");
    self->top_k = top_k ? top_k : problem->n;
    if (problem->rows > 1) return "it keeps one text";
    if (self->top_k > 1024) return "it keeps at most 1,024 tokens";
    if (strcmp(topk_setting(problem, "constraint"), "none") != 0) return "it has no constraints";
    self->temperature = number(problem, "temperature");
    self->top_p = number(problem, "top_p");
    self->min_p = number(problem, "min_p");
    return NULL;
}

/* The probability of the token at this place among the best, over that of the first. */
ON_DEVICE double weight(const state *self, uint64_t place) {
    return exp(((double)self->logits[place] - self->logits[0]) / self->temperature);
}

/* Answers one row. This is what is timed. */
ON_DEVICE void answer(state *self, row r) {
    const row best = {r.input, self->ids, self->logits, r.n, self->top_k, 1};
    uint64_t count = 0, kept = 1, drawn = 0;
    for (uint64_t id = 0; id < r.n; id++) count = offer(best, count, id, r.input[id]);

    if (self->temperature > 0) {
        double total = 0, mass = 1;
        for (uint64_t place = 0; place < count; place++) total += weight(self, place);
        while (kept < count && mass < self->top_p * total && weight(self, kept) >= self->min_p) {
            mass += weight(self, kept++);
        }
        /* Knuth's linear congruential generator, of which the high bits are good. */
        self->random = self->random * 6364136223846793005u + 1442695040888963407u;
        double left = mass * ldexp((double)(self->random >> 11), -53);
        while (drawn + 1 < kept && (left -= weight(self, drawn)) >= 0) drawn++;
    }

    if (self->length == r.k) self->length = 0;
    self->text[self->length++] = self->ids[drawn];
    for (uint64_t place = 0; place < r.k; place++) {
        r.indices[place] = place < self->length ? self->text[place] : (uint32_t)r.n;
    }
}
