#include "supervisor/control/protocol.hpp"

#include <unistd.h>

#include <cstdlib>

#include "supervisor/base/json.hpp"

namespace blackstart {

void to_json(Json& json, const UnitStatus& row) {
    json["name"] = row.name;
    json["state"] = state_name(row.state);
    json["pid"] = row.pid;
    json["restarts"] = row.restarts;
    json["uptime_ms"] = row.uptime.count();
    if (!row.reason.empty()) json["reason"] = row.reason;
    if (!row.causes.empty()) json["causes"] = row.causes;
    if (!row.advice.empty()) json["advice"] = row.advice;
    if (row.changing) json["changing"] = true;
    if (row.has_file) json["has_file"] = true;
    if (!row.findings.empty()) json["findings"] = row.findings;
}

void from_json(const Json& json, UnitStatus& row) {
    row = {.name = json.value("name", ""),
           .state = parse_state(json.value("state", "")).value_or(State::degraded),
           .pid = json.value("pid", 0),
           .restarts = json.value("restarts", 0),
           .uptime = Duration(json.value("uptime_ms", int64_t{0})),
           .reason = json.value("reason", ""),
           .causes = json.value("causes", Strings{}),
           .advice = json.value("advice", Strings{}),
           .changing = json.value("changing", false),
           .has_file = json.value("has_file", false),
           .findings = json.value("findings", Findings{})};
}

namespace {

Instant instant_from(const Json& json, const char* key) {
    return Instant(Duration(json.value(key, int64_t{0})));
}

}  // namespace

void to_json(Json& json, const Stage& stage) {
    json["at_ms"] = stage.at.time_since_epoch().count();
    json["state"] = state_name(stage.state);
}

void from_json(const Json& json, Stage& stage) {
    stage = {instant_from(json, "at_ms"), parse_state(json.value("state", "")).value_or(State::waiting)};
}

void to_json(Json& json, const Lane& lane) {
    json["stages"] = lane.stages;
    json["held_by"] = lane.held_by;
    json["explained_by"] = lane.explained_by;
    json["late"] = lane.late;
    if (lane.time_to_ready) json["time_to_ready_ms"] = lane.time_to_ready->count();
}

void from_json(const Json& json, Lane& lane) {
    lane = {.stages = json.value("stages", std::vector<Stage>{}),
            .held_by = json.value("held_by", ""),
            .explained_by = json.value("explained_by", Strings{}),
            .late = json.value("late", false)};
    if (json.contains("time_to_ready_ms")) lane.time_to_ready = Duration(json.value("time_to_ready_ms", int64_t{0}));
}

void to_json(Json& json, const Timeline& timeline) {
    json["began_ms"] = timeline.began.time_since_epoch().count();
    json["until_ms"] = timeline.until.time_since_epoch().count();
    json["lanes"] = timeline.lanes;
}

void from_json(const Json& json, Timeline& timeline) {
    timeline = {.began = instant_from(json, "began_ms"),
                .until = instant_from(json, "until_ms"),
                .lanes = json.value("lanes", std::map<std::string, Lane>{})};
}

namespace control {

JSON_FIELDS(ReportInput, settings, secrets, secret_files, secret_marks, unit_values, commands)
JSON_FIELDS(Request, verb, units, signal, kind, text)
JSON_FIELDS(UnitOutcome, name, error, text)
JSON_FIELDS(Reply, error, bad_input, node, version, pid, instance, units, outcomes, on_trial, timeline, main_log,
            remarks, history)

// The key of Reply::report_input. During an upgrade the two ends may be of different releases, and a client that
// missed this part would leave the secrets in its report.
constexpr const char* report_input_key = "dossier";

std::string encode(const Request& request) {
    return to_text(request) + "\n";
}

std::string encode(const Reply& reply) {
    Json json = reply;
    json[report_input_key] = reply.report_input;
    return to_text(json) + "\n";
}

Result<Request> decode_request(std::string_view line) {
    return from_json_text<Request>(line);
}

Result<Reply> decode_reply(std::string_view line) {
    const Json json = TRY(parse_json(line));
    Reply reply = TRY(from_json_value<Reply>(json));
    if (json.contains(report_input_key)) reply.report_input = TRY(from_json_value<ReportInput>(json[report_input_key]));
    return reply;
}

Path user_folder(const char* variable, const Path& under_home) {
    const char* chosen = std::getenv(variable);
    const char* home = std::getenv("HOME");
    return (chosen && *chosen ? Path(chosen) : Path(home ? home : "/") / under_home) / "blackstart";
}

Path default_run_dir() {
    return ::geteuid() == 0 ? "/run/blackstart" : user_folder("XDG_RUNTIME_DIR", ".cache");
}

}  // namespace control
}  // namespace blackstart
