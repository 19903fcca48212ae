// COBS frames with a CRC. Plain C++, so that the tests can also run it under sanitizers.
#pragma once
#include "protocol.h"

uint16_t crc16(const void *data, uint8_t size, uint16_t crc = 0xFFFF);

// A frame's length on the wire: the COBS code, header, payload, CRC and closing zero.
constexpr uint8_t wire_size(uint8_t payload_size) { return 1 + sizeof(Header) + payload_size + 3; }

// Fills wire_size(size) bytes of `wire`.
void encode(Header header, const void *payload, uint8_t size, uint8_t *wire);

class Decoder {
 public:
  // Gives the well-formed frame that this byte ends, valid until the next call; otherwise null.
  const HostFrame *feed(uint8_t byte);

 private:
  void append(uint8_t byte);
  bool well_formed() const;

  bool in_frame_ = false;
  bool too_long_ = false;
  uint8_t left_in_block_ = 0;
  uint8_t size_ = 0;
  union {
    HostFrame frame_;
    uint8_t bytes_[sizeof(HostFrame) + 2];
  };
};
