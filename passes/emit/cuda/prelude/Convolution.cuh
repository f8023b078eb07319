//===- Convolution.cuh - A convolution, for when cuDNN declines -----------===//
//
// Each of the three results is a product of matrices whose elements are looked
// up in the images. A filter's gradient has few squares, each a long sum, so it
// leaves most of a GPU idle. That is the price of an order that is fixed.
//
//===----------------------------------------------------------------------===//

#include "Product.cuh"

namespace fallbacks {

/// The height or the width of a convolution.
template <int Input, int Output, int Kernel, int Stride, int Padding,
          int Dilation>
struct Side {
  static constexpr int input = Input, output = Output, kernel = Kernel;

  // Each is negative where a tap joins nothing.
  __device__ static int findInput(int from, int tap) {
    int place = from * Stride + tap * Dilation - Padding;
    return place < Input ? place : -1;
  }
  __device__ static int findOutput(int from, int tap) {
    int scaled = from + Padding - tap * Dilation;
    return scaled >= 0 && scaled % Stride == 0 && scaled / Stride < Output
               ? scaled / Stride
               : -1;
  }
};

/// `Inputs` and `Outputs` count the channels of one group. A pixel is a place
/// in [examples, height, width], and a term one in [height, width, channel].
template <typename T, typename Down, typename Across, int Inputs, int Outputs,
          int Groups, bool accumulates, int sharedBytes>
struct Convolution {
  using Real = RealFor<T>;
  static constexpr long long inputStride = Groups * Inputs;
  static constexpr long long outputStride = Groups * Outputs;
  static constexpr long long taps = Down::kernel * Across::kernel;
  static constexpr int inputPixels = Down::input * Across::input;
  static constexpr int outputPixels = Down::output * Across::output;

  __device__ static void computeOutput(const T *input, const T *filter,
                                       T *output, int examples) {
    for (int group = 0; group < Groups; ++group)
      multiplyFactors<T, true, true, sharedBytes>(
          examples * outputPixels, Outputs, taps * Inputs,
          [=](int pixel, int term) {
            return readInput(input, group, pixel, term);
          },
          [=](int channel, int term) {
            return filter[locateWeight(group, channel, term)];
          },
          [=](int pixel, int channel, Real sum) {
            setOrAdd(output[locateOutput(group, pixel, channel)], sum,
                     accumulates);
          });
  }

  __device__ static void computeFilter(const T *input, T *filter,
                                       const T *output, int examples) {
    for (int group = 0; group < Groups; ++group)
      multiplyFactors<T, false, false, sharedBytes>(
          Outputs, taps * Inputs, examples * outputPixels,
          [=](int channel, int pixel) {
            return output[locateOutput(group, pixel, channel)];
          },
          [=](int term, int pixel) {
            return readInput(input, group, pixel, term);
          },
          [=](int channel, int term, Real sum) {
            setOrAdd(filter[locateWeight(group, channel, term)], sum,
                     accumulates);
          });
  }

  __device__ static void computeInput(T *input, const T *filter,
                                      const T *output, int examples) {
    for (int group = 0; group < Groups; ++group)
      multiplyFactors<T, true, false, sharedBytes>(
          examples * inputPixels, Inputs, taps * Outputs,
          [=](int pixel, int term) {
            return readOutput(output, group, pixel, term);
          },
          [=](int channel, int term) {
            return filter[locateWeight(group, term % Outputs,
                                       term / Outputs * Inputs + channel)];
          },
          [=](int pixel, int channel, Real sum) {
            input[pixel * inputStride + group * Inputs + channel] =
                convert<T>(sum);
          });
  }

private:
  __device__ static long long locateWeight(int group, int output, int term) {
    return (group * Outputs + output) * taps * Inputs + term;
  }
  __device__ static long long locateOutput(int group, int pixel, int channel) {
    return pixel * outputStride + group * Outputs + channel;
  }

  /// What a term of an output's pixel reads.
  __device__ static T readInput(const T *input, int group, int pixel,
                                int term) {
    int tap = term / Inputs;
    int y = Down::findInput(pixel / Across::output % Down::output,
                            tap / Across::kernel);
    int x = Across::findInput(pixel % Across::output, tap % Across::kernel);
    if (y < 0 || x < 0)
      return convert<T>(0.0f);
    int source = pixel / outputPixels * inputPixels + y * Across::input + x;
    return input[source * inputStride + group * Inputs + term % Inputs];
  }

  /// What a term of an input's pixel reads.
  __device__ static T readOutput(const T *output, int group, int pixel,
                                 int term) {
    int tap = term / Outputs;
    int y = Down::findOutput(pixel / Across::input % Down::input,
                             tap / Across::kernel);
    int x = Across::findOutput(pixel % Across::input, tap % Across::kernel);
    if (y < 0 || x < 0)
      return convert<T>(0.0f);
    int source = pixel / inputPixels * outputPixels + y * Across::output + x;
    return output[locateOutput(group, source, term % Outputs)];
  }
};

} // namespace fallbacks
