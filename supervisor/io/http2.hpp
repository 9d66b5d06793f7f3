#pragma once

#include <nghttp2/nghttp2.h>

#include <string_view>

// nghttp2 takes and gives text as bytes. Whoever includes this links it.
namespace blackstart::http2 {

inline std::string_view text_of(const uint8_t* bytes, size_t size) {
    return {reinterpret_cast<const char*>(bytes), size};
}

inline nghttp2_nv header(std::string_view name, std::string_view value) {
    const auto bytes = [](std::string_view text) { return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data())); };
    return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

}  // namespace blackstart::http2
