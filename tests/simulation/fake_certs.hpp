#pragma once

// fake_certs.cpp stands in for certs/. Keys and certificates are short lines of text that keep the same relations,
// and show the same damage, at a thousandth of the cost and with no chance in them.
namespace blackstart::simulation {

// The same keys and serial numbers follow each call.
void restart_fake_certs();

}  // namespace blackstart::simulation
