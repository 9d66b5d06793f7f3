#include "units/helpers/alone/tokens.hpp"

#include <protozero/pbf_reader.hpp>

#include <algorithm>

#include "certs/crypto.hpp"
#include "supervisor/base/text.hpp"
#include "units/clients/kube/client.hpp"

namespace blackstart::alone {
namespace {

constexpr Duration shortest_half_life = 5min;  // The API gives no token for less than ten minutes.

struct Life {
    WallTime issued{}, ends{};
};

Life life_of(const std::string& token) {
    const Strings parts = split(token, '.');
    std::string payload = parts.size() == 3 ? parts[1] : "";
    std::replace(payload.begin(), payload.end(), '-', '+');
    std::replace(payload.begin(), payload.end(), '_', '/');
    payload.append((4 - payload.size() % 4) % 4, '=');
    const Json claims = certs::from_base64(payload).and_then(parse_json).value_or(Json());
    const auto time_at = [&](const char* pointer) {
        const Json& seconds = json_at(claims, pointer);
        return WallTime(std::chrono::seconds(
            seconds.is_number_unsigned() ? std::min(seconds.get<uint64_t>(), uint64_t{1} << 37) : 0));
    };
    return {time_at("/iat"), time_at("/exp")};
}

// Without boundObjectRef in the answer, the kubelet panics when it tears the volume down.
Json request_object(const TokenNeed& need) {
    Json spec{{"expirationSeconds", need.seconds},
              {"boundObjectRef", {{"apiVersion", "v1"}, {"kind", "Pod"}, {"name", need.pod}, {"uid", need.uid}}}};
    if (!need.audience.empty()) spec["audiences"] = Json::array({need.audience});
    return {{"apiVersion", "authentication.k8s.io/v1"}, {"kind", "TokenRequest"}, {"spec", spec}};
}

constexpr auto delimited = protozero::pbf_wire_type::length_delimited;

protozero::data_view field_of(protozero::data_view message, protozero::pbf_tag_type number) {
    protozero::pbf_reader reader(message);
    return reader.next(number, delimited) ? reader.get_view() : protozero::data_view("");
}

// The numbers are those of runtime.Unknown, and of TokenRequest and its parts in k8s.io/api.
Result<TokenNeed> parse_protobuf(std::string_view bytes) {
    try {
        const auto spec = field_of(field_of({bytes.data(), bytes.size()}, 2), 2), pod = field_of(spec, 3);
        protozero::pbf_reader seconds(spec);
        return TokenNeed{.pod = std::string(field_of(pod, 3)),
                         .uid = std::string(field_of(pod, 4)),
                         .audience = std::string(field_of(spec, 1)),
                         .seconds = seconds.next(4, protozero::pbf_wire_type::varint) ? seconds.get_int64() : 0};
    } catch (const protozero::exception& error) {
        return fail("bad protobuf: {}", error.what());
    }
}

}  // namespace

io::HttpRequest token_request_for(const TokenNeed& need) {
    return kube::create(fmt::format("/api/v1/namespaces/{}/serviceaccounts/{}/token", kube::url_escaped(need.space),
                                    kube::url_escaped(need.account)),
                        request_object(need));
}

Duration half_life_of(const std::string& token) {
    const Life life = life_of(token);
    return std::max<Duration>((life.ends - life.issued) / 2, shortest_half_life);
}

Duration time_to_renewal(const std::string& token, WallTime now) {
    const WallTime issued = life_of(token).issued;
    // A clock that is far behind cannot tell the token's age.
    if (now < issued - 1h) return 0ms;
    return std::clamp<Duration>(issued + half_life_of(token) - now, 0ms, half_life_of(token));
}

Result<TokenNeed> parse_token_request(const io::HttpRequest& request) {
    constexpr std::string_view protobuf_mark{"k8s\0", 4};
    if (request.body.starts_with(protobuf_mark))
        return parse_protobuf(std::string_view(request.body).substr(protobuf_mark.size()));
    const Json object = TRY(parse_json(request.body));
    const Json& seconds = json_at(object, "/spec/expirationSeconds");
    return TokenNeed{.pod = string_at(object, "/spec/boundObjectRef/name"),
                     .uid = string_at(object, "/spec/boundObjectRef/uid"),
                     .audience = string_at(object, "/spec/audiences/0"),
                     .seconds = seconds.is_number_integer() ? seconds.get<int64_t>() : 0};
}

Json token_answer(const TokenNeed& need, const std::string& token, WallTime now) {
    Json answer = request_object(need);
    answer["status"] = {{"token", token}, {"expirationTimestamp", format_rfc3339(now + 10min)}};
    return answer;
}

}  // namespace blackstart::alone
