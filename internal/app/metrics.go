package app

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"roster/internal/accounts"
	"roster/internal/stored"
)

var secondsBuckets = []float64{.001, .005, .025, .05, .1, .25, .5, 1, 2.5, 5, 10}

type metrics struct {
	registry                    *prometheus.Registry
	requests                    *prometheus.CounterVec
	requestSeconds              *prometheus.HistogramVec
	lockWaitSeconds             prometheus.Histogram
	lockTimeouts, lockTakeovers prometheus.Counter
}

func newMetrics(a *App) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), marksCollector{a})
	add := promauto.With(registry)

	counter := func(name, help string, read func() uint64) {
		add.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	gauge := func(name, help string, read func() int64) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	counter("roster_recoveries_total", "Recoveries that this instance finished, and refills that it opened.", a.Backup.Recoveries)
	gauge("roster_hash_queue_length", "Requests waiting to hash a password.", func() int64 { return a.Hasher.Stats().Waiting })
	counter("roster_hashes_total", "Password hashes computed.", func() uint64 { return a.Hasher.Stats().Hashes })
	counter("roster_hash_refusals_total", "Requests that gave up in the hash queue.", func() uint64 { return a.Hasher.Stats().Refused })
	counter("roster_mails_sent_total", "Mails sent or written.", func() uint64 { return a.mailer.Stats().Sent })
	counter("roster_mails_failed_total", "Mails given up on.", func() uint64 { return a.mailer.Stats().Failed })
	counter("roster_cache_hits_total", "Profile reads answered by Redis.", func() uint64 { return a.Profiles.Stats().Hits })
	counter("roster_cache_misses_total", "Profile reads answered by MySQL.", func() uint64 { return a.Profiles.Stats().Misses })
	counter("roster_cache_loads_total", "Profile queries sent to MySQL.", func() uint64 { return a.Profiles.Stats().Loads })
	counter("roster_cache_load_failures_total", "Profile queries that failed.", func() uint64 { return a.Profiles.Stats().FailedLoads })
	counter("roster_cache_refusals_total", "Profile queries that the queue turned away.", func() uint64 { return a.Profiles.Stats().Refused })
	counter("roster_cache_redis_errors_total", "Failed calls to the cache's Redis.", func() uint64 { return a.Profiles.Stats().RedisErrors })

	return &metrics{
		registry: registry,
		requests: add.NewCounterVec(prometheus.CounterOpts{
			Name: "roster_requests_total", Help: "HTTP requests answered.",
		}, []string{"method", "route", "status"}),
		requestSeconds: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "roster_request_seconds", Help: "Time to answer an HTTP request.", Buckets: secondsBuckets,
		}, []string{"method", "route"}),
		lockWaitSeconds: add.NewHistogram(prometheus.HistogramOpts{
			Name: "roster_lock_wait_seconds", Help: "Time spent waiting for a username's lock.", Buckets: secondsBuckets,
		}),
		lockTimeouts:  add.NewCounter(prometheus.CounterOpts{Name: "roster_lock_timeouts_total", Help: "Waits for a lock that ran out."}),
		lockTakeovers: add.NewCounter(prometheus.CounterOpts{Name: "roster_lock_takeovers_total", Help: "Locks taken over with GETSET."}),
	}
}

func (m *metrics) observeRequest(method, route string, status int, took time.Duration) {
	m.requests.WithLabelValues(method, route, strconv.Itoa(status)).Inc()
	m.requestSeconds.WithLabelValues(method, route).Observe(took.Seconds())
}

func (m *metrics) observeLock(outcome accounts.LockOutcome, waited time.Duration) {
	m.lockWaitSeconds.Observe(waited.Seconds())
	switch outcome {
	case accounts.LockTimedOut:
		m.lockTimeouts.Inc()
	case accounts.LockTookOver:
		m.lockTakeovers.Inc()
	}
}

func (m *metrics) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	return mux
}

// marksCollector reads Redis at each scrape.
type marksCollector struct{ app *App }

var (
	readyDesc      = prometheus.NewDesc("roster_ready", "1 if Redis answers and the record is ready.", nil, nil)
	accountsDesc   = prometheus.NewDesc("roster_accounts", "Accounts in the record.", nil, nil)
	backlogDesc    = prometheus.NewDesc("roster_backlog", "Changes that the backup has yet to take.", nil, nil)
	refusedDesc    = prometheus.NewDesc("roster_writes_refused", "1 for the reason why writes fail while reads work.", []string{"reason"}, nil)
	outboxDesc     = prometheus.NewDesc("roster_mails_waiting", "Mails in the outbox, which all instances share.", nil, nil)
	webhookLagDesc = prometheus.NewDesc("roster_webhook_lag_seconds", "Age of the oldest event that the webhook's receiver lacks.", nil, nil)
	backlogAgeDesc = prometheus.NewDesc("roster_backlog_age_seconds", "Age of the oldest of those changes.", nil, nil)
)

func (marksCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{readyDesc, accountsDesc, backlogDesc, backlogAgeDesc, outboxDesc, refusedDesc, webhookLagDesc} {
		out <- desc
	}
}

func (c marksCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value)
	}
	marks, err := c.app.Store.Marks(context.Background())
	if marks.Ready {
		gauge(readyDesc, 1)
	} else {
		gauge(readyDesc, 0)
	}
	// What is unknown is left out: a backlog of 0 would silence an alert.
	if err == nil {
		gauge(accountsDesc, float64(marks.Accounts))
		gauge(backlogDesc, float64(marks.Backlog))
		gauge(backlogAgeDesc, marks.BacklogAge.Seconds())
	}
	if waiting, err := c.app.Store.Outbox().Len(context.Background()); err == nil {
		gauge(outboxDesc, float64(waiting))
	}
	if c.app.support.receiver != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if lag, err := c.app.Desk.Webhooks.Lag(ctx); err == nil {
			gauge(webhookLagDesc, lag.Age.Seconds())
		}
	}
	if marks.Ready {
		c.collectRefusal(out)
	}
}

func (c marksCollector) collectRefusal(out chan<- prometheus.Metric) {
	refusal, err := c.app.Accounts.Ready(context.Background())
	if err != nil {
		return
	}
	for reason := range stored.Refusals {
		value := 0.0
		if reason == refusal {
			value = 1
		}
		out <- prometheus.MustNewConstMetric(refusedDesc, prometheus.GaugeValue, value, string(reason))
	}
}
