package cli

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	bytesDownloaded = "downloaded"
	eraseLine       = "\r\x1b[K"
)

// meter shows on stderr that long work is going on: as one line redrawn on a
// terminal, and as an occasional plain line elsewhere. Quick work shows nothing.
type meter struct {
	out         *output
	writing     sync.Mutex
	unit        string
	done, total atomic.Int64
	stopping    chan struct{}
	stopped     sync.WaitGroup
}

func (p *program) startMeter(unit string) *meter {
	m := &meter{out: p.stderr, unit: unit, stopping: make(chan struct{})}
	m.stopped.Go(m.draw)
	return m
}

func (m *meter) update(done, total int64) {
	m.done.Store(done)
	m.total.Store(total)
}

func (m *meter) stop() {
	close(m.stopping)
	m.stopped.Wait()
}

// say writes text in place of the meter's line.
func (m *meter) say(text string) {
	m.writing.Lock()
	defer m.writing.Unlock()
	if m.out.escapes {
		text = eraseLine + text
	}
	m.out.print(text)
}

func (m *meter) draw() {
	out, said := m.out, int64(0)
	delay, interval := 5*time.Second, 5*time.Second
	if out.escapes {
		delay, interval = 400*time.Millisecond, 120*time.Millisecond
	}
	for frame := 0; ; frame++ {
		select {
		case <-m.stopping:
			if out.escapes && frame > 0 {
				m.say("")
			}
			return
		case <-time.After(delay):
			delay = interval
		}
		if out.escapes {
			m.say(out.Dim(string(`|/-\`[frame%4]) + " " + m.text()))
		} else if done := m.done.Load(); done != said {
			said = done
			m.say(m.text() + "\n")
		}
	}
}

func (m *meter) text() string {
	switch done, total := m.done.Load(), m.total.Load(); {
	case done == 0:
		return "working"
	case m.unit == bytesDownloaded:
		return humanize.IBytes(uint64(done)) + " " + m.unit
	case total > 0:
		return fmt.Sprintf("%d of %d %s", done, total, m.unit)
	default:
		return fmt.Sprintf("%d %s", done, m.unit)
	}
}
