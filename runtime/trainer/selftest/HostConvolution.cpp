//===- HostConvolution.cpp - A convolution by its definition --------------===//

#include "runtime/trainer/selftest/HostConvolution.h"

using namespace ftc;
using enum ConvolutionShape::Part;
using Place = std::array<int64_t, 4>;

static Place findPlace(int64_t index, const Place &sizes) {
  Place place;
  for (int axis = 3; axis >= 0; index /= sizes[axis--])
    place[axis] = index % sizes[axis];
  return place;
}

/// Negative for a place outside the tensor.
static int64_t findIndex(const Place &place, const Place &sizes) {
  int64_t index = 0;
  for (int axis = 0; axis < 4; ++axis) {
    if (place[axis] < 0 || place[axis] >= sizes[axis])
      return -1;
    index = index * sizes[axis] + place[axis];
  }
  return index;
}

double ftc::convolveOnHost(const ConvolutionShape &shape, int64_t examples,
                           int64_t index, const ReadPart &read) {
  std::array sizes = {shape.getSizes(Input, examples),
                      shape.getSizes(Filter, examples),
                      shape.getSizes(Output, examples)};
  Place at = findPlace(index, sizes[shape.computes]);
  int64_t inputs = shape.inputChannels / shape.groups;
  int64_t outputs = shape.outputChannels / shape.groups;
  // What the result's element is summed over.
  Place terms = sizes[shape.computes == Filter ? Output : Filter];
  if (shape.computes != Filter)
    terms[0] = shape.computes == Input ? outputs : 1;
  if (shape.computes != Output)
    terms[3] = 1;

  double sum = shape.accumulate ? read(shape.computes, index) : 0;
  for (int64_t i = 0; i < terms[0] * terms[1] * terms[2] * terms[3]; ++i) {
    Place tap = findPlace(i, terms), pixel = at;
    if (shape.computes == Filter)
      std::swap(tap, pixel);
    if (shape.computes == Output)
      tap[0] = at[3];
    if (shape.computes == Input) {
      tap[0] += at[3] / inputs * outputs;
      tap[3] = at[3] % inputs;
      for (int axis : {0, 1})
        pixel[axis + 1] = (at[axis + 1] + shape.padding[axis] -
                           tap[axis + 1] * shape.dilation[axis]) /
                          shape.stride[axis];
    }
    pixel[3] = tap[0];
    Place source = {pixel[0], 0, 0, tap[0] / outputs * inputs + tap[3]};
    for (int axis : {0, 1})
      source[axis + 1] = pixel[axis + 1] * shape.stride[axis] +
                         tap[axis + 1] * shape.dilation[axis] -
                         shape.padding[axis];

    std::array indices = {findIndex(source, sizes[Input]),
                          findIndex(tap, sizes[Filter]),
                          findIndex(pixel, sizes[Output])};
    if (indices[Input] < 0 || indices[Output] < 0 ||
        indices[shape.computes] != index)
      continue;
    double term = 1;
    for (auto part : {Input, Filter, Output})
      term *= part == shape.computes ? 1 : read(part, indices[part]);
    sum += term;
  }
  return sum;
}
