#include "tests/fuzz/support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
    blackstart::fuzz::FUZZ_TARGET({data, size});
    return 0;
}
