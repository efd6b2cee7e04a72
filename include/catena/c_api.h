/* Inference from C, and from any language that can call it. The library is catena-c. */
#ifndef CATENA_C_API_H
#define CATENA_C_API_H

#include <dlpack/dlpack.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct DLManagedTensorVersioned;

/** A model that is ready to run. Several threads may run one at once. */
typedef struct CatenaModel CatenaModel; /* NOLINT(modernize-use-using) */

/** Opens an ONNX file, or the folder of a published model, on a device such as "cuda:0". A null device is the CPU.
    The path is in UTF-8. A failure gives null. */
CatenaModel* catena_open(const char* path, const char* device);
/** Frees a model, which may be null. Its outputs stay valid. */
void catena_close(CatenaModel* model);

/** @{ The inputs and outputs, in order. A name lives as long as the model. Beyond the count it is null. */
size_t catena_input_count(const CatenaModel* model);
size_t catena_output_count(const CatenaModel* model);
const char* catena_input_name(const CatenaModel* model, size_t index);
const char* catena_output_name(const CatenaModel* model, size_t index);
/** @} */

/** Runs the model, and returns 0, or 1 if it fails. The inputs are only read, and only during the call. An optional
    input may be null, or left off the end. `outputs` has room for all outputs. Each is contiguous, and on the device
    of the first input; the caller calls its deleter. After a failure, all are null. */
int catena_run(CatenaModel* model, const DLTensor* const* inputs, size_t input_count, DLManagedTensor** outputs,
               size_t output_count);
/** Works like `catena_run`, and gives the tensors of DLPack 1.0. */
int catena_run_versioned(CatenaModel* model, const DLTensor* const* inputs, size_t input_count,
                         struct DLManagedTensorVersioned** outputs, size_t output_count);

/** Returns the message of this thread's latest failure, in UTF-8. It is valid until the next one. */
const char* catena_last_error(void);
/** Returns Catena's version, such as "0.1.0". */
const char* catena_version(void);

#ifdef __cplusplus
}
#endif

#endif
