#include "supervisor/probes/prober.hpp"

#include <utility>
#include <variant>

#include "supervisor/base/json.hpp"
#include "supervisor/process/fatal_line.hpp"

namespace blackstart {
namespace {

constexpr size_t longest_report = 256 * kibibyte;

ProbeResult probe_failed(std::string reason) {
    return {ProbeResult::Kind::failed, std::move(reason)};
}

// Only what shows that nobody is there counts as silence. A TLS alert or a reset is an answer, and running out of
// descriptors is our own fault.
ProbeResult not_reached(std::string_view what, const Error& error) {
    const bool silent =
        error.code == ETIMEDOUT || error.code == ECONNREFUSED || error.code == ENOENT || error.code == EAGAIN;
    return {silent ? ProbeResult::Kind::silent : ProbeResult::Kind::failed, fmt::format("{}: {}", what, error.message)};
}

// Health pages in the style of /readyz list each check, and mark those that fail with "[-]".
std::string http_complaint(const io::HttpResponse& response) {
    const Strings lines = split(response.body, '\n');
    Strings failing;
    for (const std::string& line : lines) {
        if (line.starts_with("[-]")) failing.push_back(line.substr(3, line.rfind(" failed: reason withheld") - 3));
    }
    std::string status = fmt::format("HTTP {}", response.status);
    if (!failing.empty()) return shortened(status + ", failing: " + join(failing, ", "), 300);
    if (lines.empty() || lines.front().starts_with("<")) return status;
    return shortened(status + ": " + join(lines, " "), 300);
}

ProbeResult read_report(std::string_view report) {
    constexpr std::string_view unready = "unready ";
    const size_t end = report.find('\n');
    if (end == std::string_view::npos) return probe_failed("its report was cut short");
    const std::string_view line = report.substr(0, end);
    ProbeResult result;
    if (!line.starts_with("ready"))
        result = probe_failed(std::string(line.starts_with(unready) ? line.substr(unready.size()) : line));
    result.findings = from_json_text<Findings>(report.substr(end + 1)).value_or(Findings{});
    Strings own;
    for (const Finding& finding : result.findings) {
        if (!finding.is_note && finding.subject.empty()) own.push_back(finding.message);
    }
    if (result.kind == ProbeResult::Kind::passed && !own.empty()) result.reason = "warning: " + join(own, "; ");
    return result;
}

ProbeResult judge_command(const ExecProbe& probe, const Result<Command::Outcome>& outcome) {
    if (!outcome) {
        const bool silent = outcome.error().code == ETIMEDOUT;
        return {silent ? ProbeResult::Kind::silent : ProbeResult::Kind::failed, "probe: " + outcome.error().message};
    }
    if (!outcome->termination.success()) return probe_failed("probe: " + outcome->complaint());
    if (outcome->output.find(probe.expected_output) != std::string::npos) return {};
    const std::string said = fatal_line(outcome->output);
    return probe_failed(
        fmt::format("probe: no \"{}\" in its output{}", probe.expected_output, said.empty() ? "" : ": " + said));
}

}  // namespace

Prober::Prober(Reaper& reaper, const Surroundings& surroundings)
    : reaper_(reaper), surroundings_(surroundings), timer_(reaper.loop()) {}

void Prober::probe(const Unit& unit, Callback callback) {
    if (callback_ || !std::holds_alternative<HttpProbe>(unit.probe->check)) http_.reset();
    cancel();
    callback_ = std::move(callback);
    std::visit([this, &unit](const auto& check) { this->begin(unit, check); }, unit.probe->check);
}

// The TLS files are read each time, so that a renewed certificate is used.
void Prober::begin(const Unit& unit, const HttpProbe& probe) {
    io::HttpClient::Options options{.connect_timeout = unit.probe->timeout, .body_limit = mebibyte};
    if (probe.tls) {
        auto pem = io::read_tls_files({probe.authority, probe.certificate, probe.key});
        const auto changed = pem ? tls_.follow(std::move(*pem)) : Failure(pem.error());
        if (!changed) return finish_after(0ms, probe_failed("probe: " + changed.error().message));
        if (*changed) http_.reset();
        options.tls = tls_.context();
    }
    // An old connection would hide a listener that no longer accepts.
    if (!http_ || probe != http_probe_ || monotonic_now() >= http_expires_) {
        http_ = std::make_unique<io::HttpClient>(reaper_.loop(), probe.endpoint, std::move(options));
        http_probe_ = probe;
        http_expires_ = monotonic_now() + probe.connection_lifetime;
    }
    // A query may hold a secret.
    const std::string where = probe.endpoint.text() + probe.target.substr(0, probe.target.find('?'));
    http_->send({.target = probe.target}, unit.probe->timeout,
                [this, where, expected = probe.expected_status](const Result<io::HttpResponse>& answer) {
                    if (!answer) return finish(not_reached(where, answer.error()));
                    const bool passed = expected == 0 ? answer->ok() : answer->status == expected;
                    finish(passed ? ProbeResult{} : probe_failed(where + ": " + http_complaint(*answer)));
                });
}

void Prober::begin(const Unit& unit, const TcpProbe& probe) {
    const std::string where = probe.endpoint.text();
    finish_after(unit.probe->timeout, not_reached(where, io::network_error(ETIMEDOUT)));
    dial_ = std::make_unique<io::Dial>(reaper_.loop(), probe.endpoint, unit.probe->timeout,
                                       [this, where](const Result<Fd>& socket) {
                                           finish(socket ? ProbeResult{} : not_reached(where, socket.error()));
                                       });
}

void Prober::begin(const Unit&, const SocketProbe& probe) {
    const auto socket = io::connect_unix(probe.socket);
    finish_after(0ms, socket ? ProbeResult{} : not_reached(probe.socket.native(), socket.error()));
}

void Prober::begin(const Unit& unit, const ReportProbe& probe) {
    auto socket = io::connect_unix(probe.socket);
    if (!socket) return finish_after(0ms, not_reached(probe.socket.native(), socket.error()));
    finish_after(unit.probe->timeout, not_reached(probe.socket.native(), io::network_error(ETIMEDOUT)));
    report_.clear();
    const auto on_data = [this](std::string_view bytes) {
        report_ += bytes;
        if (report_.size() > longest_report) finish(probe_failed("its report is too long"));
    };
    const auto on_end = [this](const Result<>&) { finish(read_report(report_)); };
    stream_ = std::make_unique<io::Stream>(reaper_.loop(), std::move(*socket),
                                           io::Stream::Handlers{.on_data = on_data, .on_end = on_end});
}

void Prober::begin(const Unit& unit, const ExecProbe& probe) {
    command_ = std::make_unique<Command>(
        reaper_, surroundings_.prepare(unit, probe.command), unit.probe->timeout,
        [this, probe](const Result<Command::Outcome>& outcome) { finish(judge_command(probe, outcome)); });
}

void Prober::begin(const Unit&, const FileProbe& probe) {
    finish_after(0ms, path_exists(probe.path) ? ProbeResult{} : probe_failed(probe.path.native() + " does not exist"));
}

void Prober::finish_after(Duration delay, const ProbeResult& result) {
    timer_.start(delay, [this, result] { finish(result); });
}

void Prober::finish(const ProbeResult& result) {
    const Callback callback = std::exchange(callback_, nullptr);
    if (monotonic_now() >= http_expires_) http_.reset();
    cancel();
    callback(result);
}

void Prober::cancel() {
    timer_.stop();
    dial_.reset();
    stream_.reset();
    command_.reset();
}

}  // namespace blackstart
