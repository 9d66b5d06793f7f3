#pragma once

#include "supervisor/io/http.hpp"
#include "units/helpers/alone/live_endpoints.hpp"
#include "units/helpers/alone/request.hpp"
#include "units/helpers/alone/stored_pods.hpp"

namespace blackstart::alone {

struct Answer {
    enum class Kind {
        respond,
        hold,   // The request gets no answer until the hand-back tells its client to ask again.
        watch,  // The response stays open until then.
    };
    Kind kind = Kind::respond;
    io::HttpResponse response{};
    bool has_stored_state = false;        // The watcher's cache is from the store, so it must list again afterwards.
    std::optional<Selector> of_slices{};  // It watches the EndpointSlices that match this.
    bool is_registration = false;
};

// One line of a watch.
std::string watch_event(std::string_view type, std::string_view object);

// The event that makes a client list again. A real API might replay its whole history to a watch from our version.
std::string expiry_event();

// Answers the kubelet, kube-proxy and CoreDNS from the store. It touches no socket and writes no file.
class StoredApi {
public:
    struct Options {
        std::string node_name{};
        Strings own_addresses{};
        bool has_rebooted = false;  // since a server last confirmed the pods
        KubeletFolder kubelet;
        std::function<void(const Strings& keys)> on_slices_change = [](const Strings&) {};
        std::function<void(const std::string& uid, const Json& status)> on_pod_finish = [](const std::string&,
                                                                                           const Json&) {};
    };

    StoredApi(Objects objects, Options options);
    StoredApi(const StoredApi&) = delete;
    StoredApi& operator=(const StoredApi&) = delete;

    // Works out the list of pods afresh. While this fails, the store must not be served.
    Result<> review();
    const std::map<std::string, std::string>& held() const { return pods_.held; }
    void set_own_addresses(Strings addresses) { options_.own_addresses = std::move(addresses); }

    Answer answer(Client client, const io::HttpRequest& request);

    LiveEndpoints& endpoints() { return endpoints_; }

private:
    Answer get(const Resource& resource, const Target& target) const;
    Answer list_or_watch(const Resource& resource, const Target& target);
    Answer watch(const Resource& resource, const Selector& selector, bool has_stored_state) const;
    Answer give_token(const io::HttpRequest& request) const;
    Answer take_status(const Target& target, const io::HttpRequest& request);
    std::optional<std::string> served(const std::string& key) const;

    Objects objects_;
    Options options_;
    LiveEndpoints endpoints_;
    StoredPods pods_;
};

}  // namespace blackstart::alone
