// Gathers the launches of a list's runs, and queues them as one.
//
// A model's tensors have many sizes, so a step of Adam over them has about as many runs as tensors.
// Most are so small that a launch would take longer to queue than to run. The runs are independent,
// and launch the same kernel with words that differ in few places: the pointers and the sizes. So
// the kernel's mixed form takes the words that are common once, and the others for each launch.
// Everything travels in the kernel's parameters, so the call can be captured in a graph.
#include "runtime/cuda/mixing.h"
#include "runtime/core/call.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/kernel.h"

// A launch with more blocks fills an H100 for longer than it takes to queue the next. It goes
// alone, since a block of the mixed form must first unpack its words.
enum { MOST_MIXED_BLOCKS = 1024 };
enum { MOST_VARYING = 48 };

typedef struct Mix {
  GeneratedFunction statement;
  bool has_run_at_hand; // whether one of the launches is of the run that is under way
  int64_t count;        // of the launches
  Launch first;
  int64_t words[PARAMETER_WORDS]; // those of the first launch
  int64_t ends[MOST_MIXED_LAUNCHES];
  // The words that vary: their places, a mark at each place, and each launch's values.
  int64_t varying;
  uint16_t places[MOST_VARYING];
  bool varies[PARAMETER_WORDS];
  int64_t values[MOST_MIXED_LAUNCHES][MOST_VARYING];
} Mix;

// Writes the mixed form's parameter, which kernel.h describes.
static void pack_launches(const Mix *mix, int64_t *packed) {
  uint16_t places[PARAMETER_WORDS];
  int64_t common = 0, *next = packed + MIXED_ENDS;
  memcpy(next, mix->ends, mix->count * sizeof *next);
  next += mix->count;
  for (int64_t place = 0; place < mix->first.kernel[KERNEL_MIXED_WORDS]; ++place)
    if (mix->words[place] && !mix->varies[place]) {
      *next++ = mix->words[place];
      places[common++] = (uint16_t)place;
    }
  for (int64_t i = 0; i < mix->count; ++i, next += mix->varying)
    memcpy(next, mix->values[i], mix->varying * sizeof *next);
  memcpy(places + common, mix->places, mix->varying * sizeof *places);
  memcpy(next, places, (common + mix->varying) * sizeof *places);
  packed[MIXED_LAUNCHES] = mix->count;
  packed[MIXED_COMMON] = common;
  packed[MIXED_VARYING] = mix->varying;
}

static OpsmithStatus queue_gathered(const Call *call, Mix *mix) {
  OpsmithStatus status = OPSMITH_OK;
  if (mix->count == 1) {
    status = opsmith_rt_queue(call, &mix->first, mix->words);
  } else if (mix->count) {
    int64_t packed[PARAMETER_WORDS] = {0};
    pack_launches(mix, packed);
    Launch all = mix->first;
    all.form |= FORM_MIXED;
    all.blocks = mix->ends[mix->count - 1];
    status = opsmith_rt_queue(call, &all, packed);
  }
  mix->count = 0;
  mix->has_run_at_hand = false;
  return status;
}

static bool has_room_for(const Call *call, const Mix *mix, const Launch *launch,
                         const int64_t *words) {
  if (launch->name != mix->first.name || launch->form != mix->first.form ||
      mix->count == MOST_MIXED_LAUNCHES ||
      mix->ends[mix->count - 1] + launch->blocks > call->gpu->widest_grid)
    return false;
  int64_t common = 0, varying = 0;
  for (int64_t place = 0; place < launch->kernel[KERNEL_MIXED_WORDS]; ++place)
    if (mix->varies[place] || words[place] != mix->words[place])
      ++varying;
    else
      common += words[place] != 0;
  int64_t places = divide_up(common + varying, sizeof(int64_t) / sizeof(uint16_t));
  return varying <= MOST_VARYING &&
         MIXED_ENDS + (mix->count + 1) * (1 + varying) + common + places <= PARAMETER_WORDS;
}

static void add_to_mix(Mix *mix, const Launch *launch, const int64_t *words) {
  int64_t length = launch->kernel[KERNEL_MIXED_WORDS];
  if (!mix->count) {
    mix->first = *launch;
    mix->varying = 0;
    memcpy(mix->words, words, length * sizeof *words);
    memset(mix->varies, 0, sizeof mix->varies);
  }
  for (int64_t place = 0; place < length; ++place) {
    if (mix->varies[place] || words[place] == mix->words[place])
      continue;
    for (int64_t earlier = 0; earlier < mix->count; ++earlier)
      mix->values[earlier][mix->varying] = mix->words[place];
    mix->varies[place] = true;
    mix->places[mix->varying++] = (uint16_t)place;
  }
  for (int64_t i = 0; i < mix->varying; ++i)
    mix->values[mix->count][i] = words[mix->places[i]];
  mix->ends[mix->count] = (mix->count ? mix->ends[mix->count - 1] : 0) + launch->blocks;
  ++mix->count;
  mix->has_run_at_hand = true;
}

// The launches of one run keep their order, since a later one may read what an earlier one wrote.
OpsmithStatus opsmith_rt_mix(Call *call, const Launch *launch, int64_t *words) {
  Mix *mix = call->mix;
  bool goes_alone = !launch->kernel[KERNEL_MIXED_WORDS] || launch->form & FORM_TILED ||
                    launch->blocks > MOST_MIXED_BLOCKS;
  bool must_queue = mix->has_run_at_hand ||
                    (mix->count && !goes_alone && !has_room_for(call, mix, launch, words));
  OpsmithStatus status = must_queue ? queue_gathered(call, mix) : OPSMITH_OK;
  if (status)
    return status;
  if (goes_alone)
    return opsmith_rt_queue(call, launch, words);
  add_to_mix(mix, launch, words);
  return OPSMITH_OK;
}

static int32_t run_mixed(int64_t *frame) {
  Mix *mix = call_of(frame)->mix;
  mix->has_run_at_hand = false;
  return mix->statement(frame);
}

int32_t opsmith_rt_mixed_runs(int64_t *frame, GeneratedFunction statement, uint64_t lists,
                              int64_t is_shared) {
  Call *call = call_of(frame);
  Mix mix;
  mix.statement = statement;
  mix.count = 0;
  call->mix = &mix;
  int32_t status = opsmith_rt_runs(frame, run_mixed, lists, is_shared);
  call->mix = NULL;
  return status ? status : (int32_t)queue_gathered(call, &mix);
}
