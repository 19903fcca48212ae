# Builds, uploads and tests hardware/firmware. The top Makefile includes this file, and paths are
# from there. It needs these Debian or Ubuntu packages; the second line is only for the tests.
FIRMWARE_PACKAGES := gcc-avr avr-libc arduino-core-avr arduino-builder avrdude
FIRMWARE_TEST_PACKAGES := g++ libsimavr-dev libelf-dev

FIRMWARE_BUILD ?= build/firmware
FIRMWARE_HEX := $(FIRMWARE_BUILD)/sketch/firmware.ino.hex

# An Uno and a Nano take the same binary. Their bootloaders listen at 115200 baud, but the old
# Nano's, which most clones have, at 57600. BOOTLOADER=new or old skips the other's try.
BOOTLOADER ?= new old
UPLOAD_BAUD_new := 115200
UPLOAD_BAUD_old := 57600
UPLOAD_BAUDS = $(foreach kind,$(BOOTLOADER),$(or $(UPLOAD_BAUD_$(kind)),$(error \
	BOOTLOADER is '$(kind)'; it must be new or old)))

need_tool = @command -v $(1) >/dev/null || \
	{ echo "$(1) is missing; run: sudo apt install $(FIRMWARE_PACKAGES)" >&2; exit 1; }

.PHONY: firmware flash test-firmware

firmware: $(FIRMWARE_HEX)

# Debian's Arduino core does not compile without DECIMAL_DIG.
$(FIRMWARE_HEX): $(wildcard hardware/firmware/*)
	$(call need_tool,arduino-builder)
	@mkdir -p $(@D)
	arduino-builder -compile -fqbn arduino:avr:uno -warnings more \
		-hardware /usr/share/arduino/hardware -hardware /usr/share/arduino-builder -tools /usr/bin \
		-prefs 'compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__' \
		-build-path "$(abspath $(@D))" hardware/firmware/firmware.ino

flash: $(FIRMWARE_HEX)
	$(if $(PORT),,$(error name the board's port, as in: make flash PORT=/dev/ttyUSB0))
	$(call need_tool,avrdude)
	@test -c "$(PORT)" || \
		{ echo "$(PORT) is not a serial port; 'ros-rl doctor' lists them" >&2; exit 1; }
	@test -w "$(PORT)" || { echo "you may not use $(PORT); 'ros-rl doctor' says why" >&2; exit 1; }
	@for baud in $(UPLOAD_BAUDS); do \
		echo "Trying a bootloader at $$baud baud"; \
		avrdude -p atmega328p -c arduino -x attempts=2 -P "$(PORT)" -b $$baud -D \
			-U flash:w:$(FIRMWARE_HEX):i && exit; \
	done; \
	echo "No bootloader answered on $(PORT). Stop whatever uses the port, and free D0 and D1." >&2; \
	exit 1

$(FIRMWARE_BUILD)/board.so: $(wildcard hardware/harness/*.[ch])
	@mkdir -p $(@D)
	$(CC) -O2 -Wall -Werror -shared -fPIC -isystem /usr/include/simavr -o $@ $(filter %.c,$^) -lsimavr

$(FIRMWARE_BUILD)/decode: hardware/harness/decode.cpp $(wildcard hardware/firmware/framing.*) \
		hardware/firmware/protocol.h
	@mkdir -p $(@D)
	$(CXX) -O1 -Wall -Werror -fsanitize=undefined,bounds-strict -fsanitize-undefined-trap-on-error \
		-o $@ $(filter %.cpp,$^)

test-firmware: $(TEST_ENV)
	ROS_RL_REQUIRE_FIRMWARE=1 $(PYTEST) test/firmware
