//===- Ptx.h - The prelude's wrappers of inline PTX, on the host ----------===//

#ifndef FTC_TEST_CUDA_SIMT_PTX_H
#define FTC_TEST_CUDA_SIMT_PTX_H

#endif // FTC_TEST_CUDA_SIMT_PTX_H
