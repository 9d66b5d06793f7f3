#include "units/clients/cri/pods.hpp"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "units/clients/cri/channel.hpp"

namespace blackstart::cri {
namespace {

constexpr Duration runtime_patience = 5s;
const std::string service = "/runtime.v1.RuntimeService/";

// A message's fields by number, which are those of cri-api's runtime/v1/api.proto.
class Message {
public:
    explicit Message(std::string_view bytes) {
        for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
            const uint32_t field = reader.tag();
            if (reader.wire_type() == protozero::pbf_wire_type::varint) {
                numbers_[field] = reader.get_uint64();
            } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
                const protozero::data_view view = reader.get_view();
                texts_[field].emplace_back(view.data(), view.size());
            } else {
                reader.skip();
            }
        }
    }

    uint64_t number(uint32_t field) const { return numbers_.contains(field) ? numbers_.at(field) : 0; }
    WallTime time(uint32_t field) const { return WallTime(std::chrono::seconds(number(field) / 1'000'000'000)); }
    std::string text(uint32_t field) const { return std::string(last(field)); }
    Message part(uint32_t field) const { return Message(last(field)); }
    std::vector<std::string_view> all(uint32_t field) const {
        return texts_.contains(field) ? texts_.at(field) : std::vector<std::string_view>{};
    }

private:
    std::string_view last(uint32_t field) const { return texts_.contains(field) ? texts_.at(field).back() : ""; }

    std::map<uint32_t, uint64_t> numbers_;
    std::map<uint32_t, std::vector<std::string_view>> texts_;
};

Result<Container> ask_status(Channel& channel, const std::string& id) {
    std::string request;
    protozero::pbf_writer(request).add_string(1, id);
    const std::string answer = TRY(channel.call(service + "ContainerStatus", request));
    const Message status = Message(answer).part(1);
    return Container{.state = static_cast<Container::State>(std::min<uint64_t>(status.number(3), 3)),
                     .restarts = status.part(2).number(2),
                     .started = status.time(5),
                     .exit_status = static_cast<int>(status.number(7)),
                     .reason = status.text(10),
                     .message = status.text(11)};
}

Result<Pods> ask_pods(Channel& channel, const std::function<bool(const std::string&)>& wanted) {
    Pods pods;
    std::map<std::string, std::string> uid_of_sandbox;
    std::map<std::string, uint64_t> latest_sandbox;
    const std::string sandboxes = TRY(channel.call(service + "ListPodSandbox", ""));
    for (const std::string_view bytes : Message(sandboxes).all(1)) {
        const Message sandbox(bytes), metadata = sandbox.part(2);
        const std::string uid = metadata.text(2);
        if (!wanted(uid)) continue;
        uid_of_sandbox[sandbox.text(1)] = uid;
        // Attempts are counted, so they keep their order whatever the clock does.
        if (metadata.number(4) < latest_sandbox[uid]) continue;
        latest_sandbox[uid] = metadata.number(4);
        pods[uid] = {metadata.text(3), metadata.text(1), sandbox.number(3) == 0, sandbox.time(4)};
    }

    std::map<std::pair<std::string, std::string>, std::pair<uint64_t, std::string>> latest;
    const std::string containers = TRY(channel.call(service + "ListContainers", ""));
    for (const std::string_view bytes : Message(containers).all(1)) {
        const Message container(bytes), metadata = container.part(3);
        const auto uid = uid_of_sandbox.find(container.text(2));
        if (uid == uid_of_sandbox.end()) continue;
        auto& attempt = latest[{uid->second, metadata.text(1)}];
        attempt = std::max(attempt, {metadata.number(2), container.text(1)});
    }
    // One may have been removed meanwhile, and its state is then unknown.
    for (const auto& [place, attempt] : latest)
        pods[place.first].containers[place.second] = ask_status(channel, attempt.second).value_or(Container{});
    return pods;
}

}  // namespace

Result<Pods> list_pods(const Path& socket, const std::function<bool(const std::string&)>& wanted) {
    Channel channel = TRY(Channel::open(socket, monotonic_now() + runtime_patience));
    try {
        return with_context(socket.native(), ask_pods(channel, wanted));
    } catch (const protozero::exception& error) {
        return fail("{}: {}", socket, error.what());
    }
}

}  // namespace blackstart::cri
