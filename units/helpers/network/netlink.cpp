#include "units/helpers/network/netlink.hpp"

#include <libmnl/libmnl.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <cstring>

#include "supervisor/base/files.hpp"

namespace blackstart::network {
namespace {

std::string_view payload_of(const nlmsghdr* message) {
    return {static_cast<const char*>(mnl_nlmsg_get_payload(message)), mnl_nlmsg_get_payload_len(message)};
}

// The last message of an answer starts with a code, after which the kernel may explain itself.
Result<> verdict_of(const nlmsghdr* message, std::string_view payload) {
    int code = 0;
    if (payload.size() >= sizeof code) std::memcpy(&code, payload.data(), sizeof code);
    if (code == 0) return {};
    std::string reason;
    if (message->nlmsg_type == NLMSG_ERROR && (message->nlmsg_flags & NLM_F_CAPPED)) {
        reason = Attributes(payload.substr(sizeof(nlmsgerr))).text(NLMSGERR_ATTR_MSG);
    }
    return Failure({reason.empty() ? std::strerror(-code) : reason, -code});
}

Result<Fd> subscribe(int protocol, uint32_t groups) {
    Fd socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, protocol));
    sockaddr_nl address{};
    address.nl_family = AF_NETLINK;
    address.nl_groups = groups;
    if (!socket || ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
        return fail_errno("netlink");
    }
    // An overrun loses nothing, as any one message makes us read the whole state.
    const int on = 1;
    ::setsockopt(socket.get(), SOL_NETLINK, NETLINK_NO_ENOBUFS, &on, sizeof on);
    return socket;
}

}  // namespace

void Message::begin(uint16_t type, uint16_t flags, const void* header, size_t size) {
    mnl_nlmsg_put_header(buffer_.data());
    native()->nlmsg_type = type;
    native()->nlmsg_flags = NLM_F_REQUEST | flags;
    std::memcpy(mnl_nlmsg_put_extra_header(native(), size), header, size);
}

void Message::put_bytes(uint16_t type, const void* bytes, size_t size) {
    mnl_attr_put(native(), type, size, bytes);
}

void Message::put_text(uint16_t type, const char* text) {
    mnl_attr_put_strz(native(), type, text);
}

void Message::nest(uint16_t type, const std::function<void()>& fill) {
    nlattr* start = mnl_attr_nest_start(native(), type);
    fill();
    mnl_attr_nest_end(native(), start);
}

Attributes::Attributes(std::string_view bytes) {
    const auto keep = [](const nlattr* attribute, void* self) {
        static_cast<Attributes*>(self)->values_[mnl_attr_get_type(attribute)] = {
            static_cast<const char*>(mnl_attr_get_payload(attribute)), mnl_attr_get_payload_len(attribute)};
        return MNL_CB_OK;
    };
    if (!bytes.empty()) mnl_attr_parse_payload(bytes.data(), bytes.size(), keep, this);
}

std::string_view Attributes::bytes(uint16_t type) const {
    const auto found = values_.find(type);
    return found == values_.end() ? "" : found->second;
}

std::optional<IpAddress> Attributes::address(uint16_t type) const {
    const std::string_view found = bytes(type);
    IpAddress address{.v6 = found.size() == 16};
    if (found.size() != address.size()) return std::nullopt;
    std::memcpy(address.bytes.data(), found.data(), found.size());
    return address;
}

std::string Attributes::text(uint16_t type) const {
    const std::string_view found = bytes(type);
    return std::string(found.substr(0, found.find('\0')));
}

Result<Netlink> Netlink::open(int protocol) {
    Netlink netlink;
    netlink.socket_.reset(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol));
    if (!netlink.socket_) return fail_errno("netlink");
    const int on = 1;
    for (const int option : {NETLINK_CAP_ACK, NETLINK_EXT_ACK, NETLINK_GET_STRICT_CHK}) {
        ::setsockopt(netlink.socket_.get(), SOL_NETLINK, option, &on, sizeof on);
    }
    return netlink;
}

Result<> Netlink::change(Message& message) {
    message.native()->nlmsg_flags |= NLM_F_ACK;
    return exchange(message, [](std::string_view) {});
}

// The kernel has dealt with a batch by the time it is sent, and answers only the messages that failed.
Result<> Netlink::change_together(std::vector<Message>& batch) {
    std::string bytes;
    ++sequence_;
    for (Message& message : batch) {
        message.native()->nlmsg_seq = sequence_;
        bytes.append(reinterpret_cast<const char*>(message.native()), message.native()->nlmsg_len);
    }
    const int room = static_cast<int>(bytes.size() + 64 * kibibyte);
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof room);
    if (::send(socket_.get(), bytes.data(), bytes.size(), 0) < 0) return fail_errno("netlink");
    Result<> outcome;
    alignas(nlmsghdr) std::array<char, 4096> buffer;
    for (;;) {
        const int size = ::recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
        if (size < 0 && errno != ENOBUFS) return outcome;
        const auto* answer = reinterpret_cast<const nlmsghdr*>(buffer.data());
        if (outcome && mnl_nlmsg_ok(answer, size) && answer->nlmsg_seq == sequence_) {
            outcome = verdict_of(answer, payload_of(answer));
        }
    }
}

Result<> Netlink::exchange(Message& request, const std::function<void(std::string_view)>& on_payload) {
    request.native()->nlmsg_seq = ++sequence_;
    if (::send(socket_.get(), request.native(), request.native()->nlmsg_len, 0) < 0) return fail_errno("netlink");
    alignas(nlmsghdr) std::array<char, 32768> buffer;  // the most that the kernel puts in one part of a dump
    for (;;) {
        int size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
        if (size < 0 && errno != EINTR) return fail_errno("netlink");
        for (const auto* message = reinterpret_cast<const nlmsghdr*>(buffer.data()); mnl_nlmsg_ok(message, size);
             message = mnl_nlmsg_next(message, &size)) {
            if (message->nlmsg_seq != sequence_) continue;
            const std::string_view payload = payload_of(message);
            if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE) {
                return verdict_of(message, payload);
            }
            on_payload(payload);
        }
    }
}

Result<Fd> subscribe_to_changes() {
    return subscribe(NETLINK_ROUTE,
                     RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR | RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE);
}

Result<Fd> subscribe_to_rulesets() {
    return subscribe(NETLINK_NETFILTER, 1U << (NFNLGRP_NFTABLES - 1));
}

void drain_changes(int socket) {
    char first = 0;
    while (::recv(socket, &first, 1, 0) > 0) continue;
}

}  // namespace blackstart::network
