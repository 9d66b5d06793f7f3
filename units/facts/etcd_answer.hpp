#pragma once

#include "supervisor/base/json.hpp"

// What etcd's JSON gateway answers.
namespace blackstart {

// The body, or etcd's complaint.
Result<Json> read_etcd_answer(int status, std::string_view body);

// The gateway sends 64-bit numbers as strings, and leaves out zeros.
int64_t etcd_number_at(const Json& answer, const std::string& pointer);

}  // namespace blackstart
