package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hlx-ci/hlx/internal/config"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/version"
	"github.com/hlx-ci/hlx/mcpserver"
)

const shutdownGrace = 30 * time.Second

func (p *program) serveHTTP(c call, server *mcp.Server) error {
	handler, err := mcpserver.NewHandler(server, &mcpserver.HandlerOptions{
		APIKey: p.APIKey, AllowedHosts: c.list("allow-host"), AllowedOrigins: c.list("allow-origin"), MaxCalls: c.Int("max-calls"), Logger: p.logger,
	})
	if err != nil {
		return err
	}
	address, err := listenAddress(c.String("http"))
	if err != nil {
		return err
	}
	if held := config.TokenVariables(); len(held) > 0 && p.APIKey == "" && !address.IP.IsLoopback() {
		return fault.Invalid(fmt.Sprintf("anyone who reaches %s could use this server's %s: set HLX_API_KEY, unset the tokens, or listen on localhost", address, strings.Join(held, ", ")))
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return fmt.Errorf("%w: give --http another address", err)
	}
	// The handler sets the deadlines of each request.
	web := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(p.logger.Handler(), slog.LevelWarn),
	}
	p.logger.Info("listening", "url", "http://"+listener.Addr().String()+"/mcp", "version", version.String(), "keyRequired", p.APIKey != "")
	if p.Valkey != nil {
		p.Valkey.Start() // so that a fault is logged now, and not at the first call
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-c.ctx.Done():
	}

	p.logger.Info("stopping", "graceSeconds", shutdownGrace.Seconds())
	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	if web.Shutdown(grace) != nil {
		p.logger.Warn("calls still under way were cut off")
		return web.Close()
	}
	return nil
}

// listenAddress takes HOST:PORT, the same as a URL, or a port alone, which is localhost's.
func listenAddress(typed string) (*net.TCPAddr, error) {
	text := strings.TrimPrefix(strings.ToLower(names.Trim(typed)), "http://")
	text = strings.TrimSuffix(strings.TrimSuffix(text, "/"), "/mcp")
	if _, err := strconv.Atoi(text); err == nil {
		text = "localhost:" + text
	}
	if strings.HasPrefix(text, "https://") {
		return nil, fault.Invalid("hlx serves plain HTTP: put a reverse proxy in front for TLS, and give --http an address such as localhost:5000")
	}
	address, err := net.ResolveTCPAddr("tcp", text)
	if err != nil || text == "" || strings.HasSuffix(text, ":") {
		return nil, fault.Invalid(fmt.Sprintf("cannot listen on %q: give --http a host of this machine and a port, such as localhost:5000", typed))
	}
	return address, nil
}
