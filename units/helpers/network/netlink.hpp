#pragma once

#include <linux/netlink.h>

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "supervisor/base/address.hpp"
#include "supervisor/base/fd.hpp"
#include "supervisor/io/loop.hpp"

// The kernel's routing and netfilter sockets, with libmnl's buffers made safe to hold.
namespace blackstart::network {

class Message {
public:
    template <class Header>
    Message(uint16_t type, uint16_t flags, const Header& header) {
        begin(type, flags, &header, sizeof header);
    }

    template <class Value>
    void put(uint16_t type, const Value& value) {
        put_bytes(type, &value, sizeof value);
    }
    void put_address(uint16_t type, const IpAddress& address) { put_bytes(type, address.bytes.data(), address.size()); }
    void put_bytes(uint16_t type, const void* bytes, size_t size);
    void put_text(uint16_t type, const char* text);
    void nest(uint16_t type, const std::function<void()>& fill);

    nlmsghdr* native() { return reinterpret_cast<nlmsghdr*>(buffer_.data()); }

private:
    void begin(uint16_t type, uint16_t flags, const void* header, size_t size);

    alignas(nlmsghdr) std::array<char, 1024> buffer_{};
};

// Views into a message that has been received.
class Attributes {
public:
    explicit Attributes(std::string_view bytes);

    // The value is zero where the attribute is absent.
    template <class Value>
    Value get(uint16_t type) const {
        Value value{};
        const std::string_view found = bytes(type);
        if (found.size() == sizeof value) std::memcpy(&value, found.data(), sizeof value);
        return value;
    }
    std::optional<IpAddress> address(uint16_t type) const;
    std::string text(uint16_t type) const;
    Attributes nested(uint16_t type) const { return Attributes(bytes(type)); }

private:
    std::string_view bytes(uint16_t type) const;

    std::map<uint16_t, std::string_view> values_;
};

// The kernel answers at once, so these calls block.
class Netlink {
public:
    static Result<Netlink> open(int protocol = NETLINK_ROUTE);

    // A failure is the kernel's reason, with its code.
    Result<> change(Message& message);
    // Sends a netfilter batch. A failure is the first that the kernel names.
    Result<> change_together(std::vector<Message>& batch);

    // Visits every object of a kind. `filter` spares work, but an old kernel heeds only its family.
    template <class Header, class Visit>
    Result<> dump(uint16_t type, const Header& filter, Visit visit) {
        Message request(type, NLM_F_DUMP, filter);
        return exchange(request, [&](std::string_view payload) {
            Header header{};
            if (payload.size() < NLMSG_ALIGN(sizeof header)) return;
            std::memcpy(&header, payload.data(), sizeof header);
            visit(header, Attributes(payload.substr(NLMSG_ALIGN(sizeof header))));
        });
    }

private:
    Result<> exchange(Message& request, const std::function<void(std::string_view)>& on_payload);

    Fd socket_;
    uint32_t sequence_ = 0;
};

// A socket that hears of every change to a link, an address or a route.
Result<Fd> subscribe_to_changes();
// This one hears of every change to nftables.
Result<Fd> subscribe_to_rulesets();

// Discards what such a socket has heard.
void drain_changes(int socket);

}  // namespace blackstart::network
