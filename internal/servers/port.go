package servers

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
)

// These lie below the range from which systems give ports to outgoing
// connections, one of which could otherwise take a killed server's port.
const firstPort, portCount = 12000, 18000

// Port is a loopback TCP port that stays reserved while the value is reachable,
// even when nothing listens on it.
type Port struct {
	// The reservation is the UDP port of the same number. Every process that
	// uses this package respects it, and it cannot outlive its owner.
	claim *net.UDPConn
}

// ReservePort finds a free port for a child process to listen on.
func ReservePort() (*Port, error) {
	for range 200 {
		claim, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: firstPort + rand.IntN(portCount)})
		if err != nil {
			continue
		}
		if port := (&Port{claim}); port.unused() {
			return port, nil
		}
		_ = claim.Close()
	}
	return nil, fmt.Errorf("found no free port on 127.0.0.1 between %d and %d", firstPort, firstPort+portCount)
}

// Number returns the port's number.
func (p *Port) Number() int {
	return p.claim.LocalAddr().(*net.UDPAddr).Port
}

// Addr returns 127.0.0.1:port.
func (p *Port) Addr() string {
	return "127.0.0.1:" + strconv.Itoa(p.Number())
}

func (p *Port) unused() bool {
	// A child forked now would hold the probe's socket open until its exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := net.Listen("tcp4", p.Addr())
	return err == nil && listener.Close() == nil
}
