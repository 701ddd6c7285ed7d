package mcpserver

import (
	"fmt"
	"net"
	"net/http"
	"sync"
)

// A caller gets another place only while it holds fewer than this many times those that are free.
// So a lone caller gets seven eighths of them, and cannot shut the others out.
const placesPerFree = 7

// places bounds the requests in flight. Nobody waits for one.
type places struct {
	size int

	mu    sync.Mutex
	inUse int
	held  map[visitor]int // only of those who hold some
}

// A visitor is as much as a request tells of who sent it.
type visitor struct{ tokens, address string }

func visitorOf(r *http.Request) visitor {
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	return visitor{remoteCaller(r.Header, nil).ID, address}
}

func (p *places) take(who visitor) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch free := p.size - p.inUse; {
	case free == 0:
		return fmt.Errorf("this server is busy with %d calls: try again in a moment", p.inUse)
	case p.held[who]/placesPerFree >= free:
		return fmt.Errorf("this server is busy with %d calls from your address and tokens, and keeps the rest for others: try again in a moment", p.held[who])
	}
	p.inUse++
	p.held[who]++
	return nil
}

func (p *places) giveBack(who visitor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inUse--
	if p.held[who]--; p.held[who] == 0 {
		delete(p.held, who)
	}
}

func (p *places) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.inUse
}
