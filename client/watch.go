package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// probeTime is how long a call waits before its node is probed, and how long the probe may take.
const probeTime = 500 * time.Millisecond

// ready probes a node, once for all who ask meanwhile. A refusal, as from a proxy that
// hides the path, says nothing against the node.
func (n *node) ready(client *http.Client) bool {
	_, err, _ := n.probes.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), probeTime)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, n.base+"/readyz", nil)
		if err != nil {
			return nil, err
		}
		response, err := client.Do(request)
		if err != nil {
			return nil, err
		}
		_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // so that the connection is used again
		if response.Body.Close(); response.StatusCode >= 500 {
			return nil, &StatusError{URL: n.base, Status: response.StatusCode}
		}
		<-ctx.Done() // which spaces the probes, however many calls wait
		return nil, nil
	})
	return err == nil
}

// watched is [http.Client.Do], except that a wait for the answer, or for more of its body,
// ends if the node fails a probe. That tells a frozen node from a slow call.
func (n *node) watched(client *http.Client, request *http.Request) (*http.Response, error) {
	if n.alone() {
		return client.Do(request)
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	w := &watch{node: n, client: client, cancel: cancel}
	stop := w.start()
	response, err := client.Do(request.WithContext(ctx))
	if stop(); err != nil {
		cancel(nil)
		return nil, err
	}
	w.body, response.Body = response.Body, w
	return response, nil
}

// A watch is kept over one request, and stands in for the body of its answer.
type watch struct {
	node   *node
	client *http.Client
	cancel context.CancelCauseFunc
	body   io.ReadCloser
}

func (w *watch) start() (stop func()) {
	var over atomic.Bool
	timer := time.AfterFunc(probeTime, func() {
		for !over.Load() {
			if !w.node.ready(w.client) && !over.Load() {
				w.cancel(errors.New("the node is silent and fails /readyz; check that it is running and reaches its database"))
				return
			}
		}
	})
	return func() {
		over.Store(true)
		timer.Stop()
	}
}

func (w *watch) Read(p []byte) (int, error) {
	defer w.start()()
	return w.body.Read(p)
}

func (w *watch) Close() error {
	defer w.cancel(nil)
	return w.body.Close()
}
