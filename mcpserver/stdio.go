package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxMessageBytes = 4 << 20
	// How long calls still get, once the input has ended.
	drainTimeout = time.Minute
)

// ServeStdio serves one client until in ends or ctx is cancelled. It writes
// nothing but the protocol to out.
//
// Unlike go-sdk's own stdio transport, it answers a malformed line with an
// error and carries on, and it finishes pending calls when in ends.
func ServeStdio(ctx context.Context, server *mcp.Server, in io.Reader, out io.Writer) error {
	err := server.Run(ctx, &lineConn{
		in: in, out: out, pending: map[jsonrpc.ID]bool{},
		incoming: make(chan jsonrpc.Message), answered: make(chan struct{}, 1), closed: make(chan struct{}),
	})
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// lineConn is a transport, and its only connection: one JSON message a line.
type lineConn struct {
	in       io.Reader
	incoming chan jsonrpc.Message
	answered chan struct{}
	closed   chan struct{}
	closing  sync.Once

	mu      sync.Mutex
	out     io.Writer
	pending map[jsonrpc.ID]bool
}

func (c *lineConn) Connect(ctx context.Context) (mcp.Connection, error) {
	context.AfterFunc(ctx, func() { c.Close() }) // cancels the calls under way, which go-sdk would wait for
	go c.pump()
	return c, nil
}

func (c *lineConn) SessionID() string { return "" }

func (c *lineConn) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return nil
}

func (c *lineConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-c.incoming:
		return message, nil
	case <-c.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *lineConn) Write(_ context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	err = c.writeLine(data)
	if response, ok := message.(*jsonrpc.Response); ok {
		c.track(response.ID, false)
		select {
		case c.answered <- struct{}{}:
		default:
		}
	}
	return err
}

func (c *lineConn) writeLine(data []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.out.Write(append(data, '\n'))
	return err
}

func (c *lineConn) track(id jsonrpc.ID, pending bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if pending {
		c.pending[id] = true
	} else {
		delete(c.pending, id)
	}
}

func (c *lineConn) pump() {
	defer c.Close()
	lines := bufio.NewReader(c.in)
	for {
		line, tooLong, err := readLine(lines)
		if tooLong {
			c.refuse(jsonrpc.CodeInvalidRequest, fmt.Sprintf("a message may be at most %d MB", maxMessageBytes>>20))
		} else if message := c.decode(line); message != nil {
			// A subscription stays open for good, so it is not waited for.
			if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && request.Method != "subscriptions/listen" {
				c.track(request.ID, true)
			}
			select {
			case c.incoming <- message:
			case <-c.closed:
				return
			}
		}
		if err != nil {
			c.drain()
			return
		}
	}
}

func readLine(r *bufio.Reader) (line []byte, tooLong bool, err error) {
	for err = bufio.ErrBufferFull; err == bufio.ErrBufferFull; {
		var part []byte
		part, err = r.ReadSlice('\n')
		if tooLong = tooLong || len(line)+len(part) > maxMessageBytes; !tooLong {
			line = append(line, part...)
		}
	}
	return line, tooLong, err
}

// decode returns nil for a line that is blank or that it has refused.
func (c *lineConn) decode(line []byte) jsonrpc.Message {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
	if len(line) == 0 {
		return nil
	}
	if !json.Valid(line) {
		c.refuse(jsonrpc.CodeParseError, "the line is not JSON: send one JSON-RPC message a line")
		return nil
	}
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		c.refuse(jsonrpc.CodeInvalidRequest, "the line is not one JSON-RPC 2.0 message")
		return nil
	}
	return message
}

func (c *lineConn) refuse(code int, reason string) {
	// If the output is gone, the next real answer ends the session.
	_ = c.writeLine(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`, code, reason))
}

func (c *lineConn) drain() {
	deadline := time.After(drainTimeout)
	for {
		c.mu.Lock()
		waiting := len(c.pending)
		c.mu.Unlock()
		if waiting == 0 {
			return
		}
		select {
		case <-c.answered:
		case <-c.closed:
			return
		case <-deadline:
			return
		}
	}
}
