/* The inner loop of tools/meter/train.py: forward-backward and Adagrad, one verse at a time. */
#include <math.h>
#include <stdint.h>
#include <string.h>

enum { SOUNDS = 6, PAUSE = 6, WIDTH = 8, START = 0, END = 1 };
enum { MAX_STEPS = 96, MAX_STATES = 512, MAX_HIDDEN = 256, MAX_CONTEXTS = 64, METERS = 16 };

typedef struct {
    int32_t states, *first_edge, *target, *sound; /* edges are sorted by their source */
    double *weight, *used, *contrast;
} Meter;

/* Each table has its Adagrad accumulator beside it. */
typedef struct {
    int32_t contexts, windows, hidden;
    float *table, *table_sum, *window, *window_sum, *output, *output_sum;
} Model;

typedef struct {
    int32_t *offsets, *meter, *hashed, *window;
    float *rules, *evidence;
    uint8_t *is_pause;
} Verses;

typedef struct {
    double rate, window_rate, dropout, floor, least, contrast, sharpness, *prior;
    uint64_t random;
} Settings;

typedef double Chances[MAX_STEPS][WIDTH];
typedef double Reached[MAX_STEPS + 1][MAX_STATES];

static double uniform(Settings *s) {
    s->random = s->random * 6364136223846793005u + 1442695040888963407u;
    return (s->random >> 11) * 0x1p-53;
}

/* States far behind the step's best are dropped, which saves most of the work. */
static double forward(const Meter *m, int steps, Chances chance, Reached reached, double give_up) {
    memset(reached[0], 0, m->states * sizeof(double));
    reached[0][START] = 1;
    for (int t = 0; t < steps; t++) {
        double *now = reached[t], *next = reached[t + 1], best = 0;
        memset(next, 0, m->states * sizeof(double));
        for (int i = 0; i < m->states; i++) best = now[i] > best ? now[i] : best;
        if (best <= give_up) return 0;
        for (int i = 0; i < m->states; i++) {
            if (now[i] < best * 1e-7) { now[i] = 0; continue; }
            for (int e = m->first_edge[i]; e < m->first_edge[i + 1]; e++)
                next[m->target[e]] += now[i] * m->weight[e] * chance[t][m->sound[e]];
        }
    }
    return reached[steps][END];
}

/* Adds `share` of each sound's posterior to `sounds`, and of each edge's to `edges`. */
static void backward(const Meter *m, int steps, Chances chance, Reached reached, double share,
                     Chances sounds, double *edges) {
    double later[MAX_STATES] = {0}, now[MAX_STATES];
    later[END] = share / reached[steps][END];
    for (int t = steps - 1; t >= 0; t--) {
        for (int i = 0; i < m->states; i++) {
            now[i] = 0;
            if (reached[t][i] == 0) continue;
            for (int e = m->first_edge[i]; e < m->first_edge[i + 1]; e++) {
                double onward = m->weight[e] * chance[t][m->sound[e]] * later[m->target[e]];
                now[i] += onward;
                sounds[t][m->sound[e]] += reached[t][i] * onward;
                edges[e] += reached[t][i] * onward;
            }
        }
        memcpy(later, now, m->states * sizeof(double));
    }
}

static void adagrad(float *restrict weight, float *restrict sum, const float *restrict slope, int n, float rate) {
    for (int k = 0; k < n; k++) {
        sum[k] += slope[k] * slope[k];
        weight[k] += rate * slope[k] / sqrtf(sum[k]);
    }
}

static void predict(const Model *w, const Verses *v, Settings *s, int64_t at, uint8_t *kept, float *hidden,
                    double *chance) {
    float odds[WIDTH] = {0};
    for (int f = 0; f < w->contexts; f++)
        if ((kept[f] = uniform(s) >= s->dropout))
            for (int k = 0; k < WIDTH; k++) odds[k] += w->table[v->hashed[at * w->contexts + f] * WIDTH + k];
    memset(hidden, 0, w->hidden * sizeof(float));
    for (int f = 0; f < w->windows; f++)
        for (int h = 0; h < w->hidden; h++) hidden[h] += w->window[v->window[at * w->windows + f] * w->hidden + h];
    for (int h = 0; h < w->hidden; h++) {
        hidden[h] = hidden[h] > 0 ? hidden[h] : 0;
        for (int k = 0; k < WIDTH; k++) odds[k] += hidden[h] * w->output[h * WIDTH + k];
    }
    double total = 0;
    for (int k = 0; k < SOUNDS; k++) total += chance[k] = exp(odds[k] + v->rules[at * SOUNDS + k]);
    for (int k = 0; k < SOUNDS; k++) chance[k] /= total;
}

static void update(Model *w, const Verses *v, const Settings *s, int64_t at, const uint8_t *kept,
                   const float *hidden, const float *slope) {
    for (int f = 0; f < w->contexts; f++) {
        int row = v->hashed[at * w->contexts + f] * WIDTH;
        if (kept[f]) adagrad(w->table + row, w->table_sum + row, slope, WIDTH, s->rate);
    }
    float back[MAX_HIDDEN] = {0}, out[WIDTH];
    for (int h = 0; h < w->hidden; h++) {
        if (hidden[h] == 0) continue;
        for (int k = 0; k < WIDTH; k++) {
            back[h] += slope[k] * w->output[h * WIDTH + k];
            out[k] = slope[k] * hidden[h];
        }
        adagrad(w->output + h * WIDTH, w->output_sum + h * WIDTH, out, WIDTH, s->window_rate);
    }
    for (int f = 0; f < w->windows; f++) {
        int row = v->window[at * w->windows + f] * w->hidden;
        adagrad(w->window + row, w->window_sum + row, back, w->hidden, s->window_rate);
    }
}

/* Raises the labelled meter above its rivals, on the bare letters. */
static void contrast(Meter *meters, int label, int steps, Chances chance, const Settings *s, Chances sounds) {
    static Reached reached[METERS];
    double share[METERS], total = 0, own = forward(meters + label, steps, chance, reached[label], 0);
    if (own == 0) return;
    for (int m = 0; m < METERS; m++) {
        double weight = m == label ? own : forward(meters + m, steps, chance, reached[m], own * 1e-4);
        total += share[m] = s->prior[m] * pow(weight / own, s->sharpness);
    }
    if (share[label] / total < 0.01) return; /* more likely a wrong label than a lesson */
    for (int m = 0; m < METERS; m++) {
        double error = (m == label) - share[m] / total;
        if (fabs(error) > 0.005)
            backward(meters + m, steps, chance, reached[m], s->contrast * error, sounds, meters[m].contrast);
    }
}

/* Learns from the verses in `order`, and returns how many of them scanned well enough to be used. */
int learn(Model *w, Meter *meters, const Verses *v, Settings *s, const int32_t *order, int count) {
    static Reached reached;
    static float hidden[MAX_STEPS][MAX_HIDDEN];
    static uint8_t kept[MAX_STEPS][MAX_CONTEXTS];
    int used = 0;
    for (int n = 0; n < count; n++) {
        int64_t first = v->offsets[order[n]];
        int steps = v->offsets[order[n] + 1] - first, label = v->meter[order[n]];
        Chances predicted = {{0}}, bare = {{0}}, marked = {{0}}, sounds = {{0}};
        double agreement = 1;
        for (int t = 0; t < steps; t++) {
            if (v->is_pause[first + t]) { bare[t][PAUSE] = marked[t][PAUSE] = 1; continue; }
            predict(w, v, s, first + t, kept[t], hidden[t], predicted[t]);
            double total = 0;
            for (int k = 0; k < SOUNDS; k++) {
                bare[t][k] = predicted[t][k] + s->floor;
                total += marked[t][k] = bare[t][k] * v->evidence[(first + t) * SOUNDS + k];
            }
            agreement *= total;
        }
        if (forward(meters + label, steps, marked, reached, 0) <= s->least * agreement) continue;
        used++;
        backward(meters + label, steps, marked, reached, 1, sounds, meters[label].used);
        if (s->contrast > 0) contrast(meters, label, steps, bare, s, sounds);
        for (int t = 0; t < steps; t++) {
            if (v->is_pause[first + t]) continue;
            float slope[WIDTH] = {0}, total = 0, size = 0;
            /* What the floor explains is a fault in the verse, and teaches nothing. */
            for (int k = 0; k < SOUNDS; k++) total += slope[k] = sounds[t][k] * predicted[t][k] / bare[t][k];
            for (int k = 0; k < SOUNDS; k++) size += fabsf(slope[k] -= total * predicted[t][k]);
            if (size > 0.004) update(w, v, s, first + t, kept[t], hidden[t], slope);
        }
    }
    return used;
}
