// The input is a datagram of discovery, as a stranger sends it and as a node of the cluster would seal it.
#include "tests/fuzz/lone_server.hpp"

namespace blackstart::fuzz {

void datagrams(std::string_view input) {
    // One node hears them all, as a start costs far more than a datagram.
    static LoneServer server(false);
    static membership::NodeMembership node(server, server.config);
    static const bool has_started = (server.run_for(100ms), node.local.active());
    require(has_started, "the node starts");
    server.run_for(10ms);  // This keeps within the limit on answers.
    const std::string key = membership::discovery_key(node.local.enrolment.value().client_authority);

    require(node.discovery.hear(input).empty(), "a stranger gets no answer");
    std::string padded(input);
    if (padded.size() < 256) padded.resize(256, ' ');
    const std::string sealed = sure(certs::seal(key, padded)), answer = node.discovery.hear(sealed);
    require(node.local.hints.empty(), "an answer to no question is no hint");
    if (answer.empty()) return;
    require(answer.size() <= sealed.size(), "an answer is no larger than its question");
    require(sure(membership::open_datagram(answer, key)).nonce == sure(membership::open_datagram(sealed, key)).nonce,
            "an answer repeats the nonce");
    require(node.discovery.hear(sealed).empty(), "a question that is repeated gets no answer");
}

}  // namespace blackstart::fuzz
