// Changed bytes seldom leave JSON well formed, so half of the changes to a part that is JSON are to one of its values.
#include <cstdint>
#include <random>

#include "supervisor/base/json.hpp"
#include "tests/fuzz/support.hpp"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

namespace blackstart::fuzz {
namespace {

std::string with_bytes_changed(std::string text, size_t room) {
    const size_t size = std::min(text.size(), room);
    text.resize(room);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size, room));
    return text;
}

void collect_values(Json& json, std::vector<Json*>& values) {
    values.push_back(&json);
    if (!json.is_structured()) return;
    for (Json& inner : json) collect_values(inner, values);
}

void change_a_value(Json& document, std::minstd_rand& random) {
    static const Json extremes =
        sure(parse_json(R"([null, true, false, "", [], {}, [""], 0, 1, 2, -1, 65536, 0.5, 1e300,
        2147483648, 9223372036854775807, -9223372036854775808, 18446744073709551615])"));
    std::vector<Json*> values;
    collect_values(document, values);
    Json& value = *values[random() % values.size()];
    const Json other = *values[random() % values.size()];
    const auto changed = [&](const std::string& text) { return with_bytes_changed(text, text.size() + 64); };
    if (random() % 4 == 0) {
        value = random() % 4 == 0 ? other : extremes[random() % extremes.size()];
    } else if (value.is_structured() && !value.empty() && random() % 2 == 0) {
        value.erase(std::next(value.begin(), random() % value.size()));
    } else if (value.is_array()) {
        value.push_back(value.empty() ? other : Json(value.front()));
    } else if (value.is_object()) {
        value[changed(value.empty() ? "" : value.begin().key())] = other;
    } else if (value.is_string()) {
        value = changed(value.get<std::string>());
    } else {
        value = value.is_boolean() ? Json(value == false) : Json(random() >> random() % 31);
    }
}

std::string mutated(std::string_view input, size_t room, unsigned seed) {
    std::minstd_rand random(seed);
    Strings parts = parts_of(input);
    std::vector<std::string*> documents;
    for (std::string& part : parts) {
        if (part.starts_with('{')) documents.push_back(&part);
    }
    if (!documents.empty() && random() % 2 == 0) {
        std::string& part = *documents[random() % documents.size()];
        if (auto document = parse_json(part)) {
            change_a_value(*document, random);
            part = to_text(*document);
            return join(parts, between_parts);
        }
    }
    return with_bytes_changed(std::string(input), std::min(room, input.size() + 256));
}

}  // namespace
}  // namespace blackstart::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t room, unsigned seed) {
    return blackstart::fuzz::mutated({data, size}, room, seed).copy(data, room);
}
