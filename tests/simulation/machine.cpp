#include "tests/simulation/machine.hpp"

#include "tests/simulation/etcd_process.hpp"
#include "tests/simulation/site.hpp"

namespace blackstart::simulation {

Machine::Machine(Site& its_site, Settings its_settings, const std::string& address)
    : FakeHost(its_site),
      site(its_site),
      settings(std::move(its_settings)),
      paths{settings.data_dir, settings.run_dir},
      witness(*this) {
    take_address(address);
    board = address;
    // The code that was writing runs on to its end, but nothing that it does has any effect.
    disk.on_cut = [this](std::string_view step) {
        site.note(this, "FAULT: the power fails before {}", step);
        site.after(0ms, [this] { power_off(); });
    };
    disk.on_rename = [this](std::string_view path) {
        if (init) init->file_changed(path);
    };
}

void Machine::power_on() {
    if (init || idle_) return;
    site.note(this, "boots at {}", address_);
    disk.remove_all(paths.run.native());
    init = std::make_unique<Init>(*this);
    witness.booted();
}

void Machine::power_off() {
    if (!init) return;
    init.reset();
    disk.lose_power(site.random);
    witness.lost_power();
    on_power_loss();
}

void Machine::stop_supervisor() {
    init.reset();
    witness.lost_power();
    idle_ = true;
}

void Machine::start_supervisor() {
    end_membership();
    idle_ = false;
    power_on();
}

void Machine::take_image(const Image& image) {
    disk.take_image(image.files);
    etcd_logs = image.etcd_logs;
    etcd_hosts = image.etcd_hosts;
}

void Machine::take_address(const std::string& address) {
    address_ = address;
    site.names[name() + ".test"] = {address};
}

WallTime Machine::calendar_time() {
    return std::max(site.true_time() + clock_error, certs::build_time());
}

Result<std::string> Machine::read(const Path& path) {
    const Disk::Mount mount(disk);
    return read_file(path);
}

Result<> Machine::write(const Path& path, std::string_view content, mode_t mode) {
    const Disk::Mount mount(disk);
    // A write that follows the cut must not hide the one that the cut broke off.
    if (disk.powered()) witness.storing(path, content);
    TRY(write_file(path, content, mode));
    witness.stored(path, content);
    if (path.native().ends_with("etcd/serving.crt"))
        etcd_hosts = TRY(certs::Certificate::from_pem(content)).subject().hosts;
    return {};
}

Result<> Machine::move(const Path& from, const Path& to) {
    const Disk::Mount mount(disk);
    return move_path(from, to);
}

Result<> Machine::remove(const Path& folder) {
    if (disk.powered()) disk.remove_all(folder.native());
    return {};
}

bool Machine::exists(const Path& path) {
    const Disk::Mount mount(disk);
    return path_exists(path);
}

std::vector<membership::HostAddress> Machine::host_addresses() {
    return {{"eth0", *IpAddress::parse(address_), true}};
}

void Machine::check_apiserver(const Endpoint& endpoint, membership::Then<> then) {
    after(5ms, [this, port = endpoint.port, then = std::move(then)] {
        Process* apiserver = listener(port);
        then(apiserver ? apiserver->health() : fail("refused"));
    });
}

std::optional<Result<Json>> Machine::ask_etcd(const std::string& path, const Json& body) {
    return dynamic_cast<EtcdProcess&>(*listener(etcd_client_port)).answer(path, body);
}

}  // namespace blackstart::simulation
