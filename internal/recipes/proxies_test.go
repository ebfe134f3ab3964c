package recipes

import (
	"regexp"
	"runtime"
	"strings"
	"testing"

	"roster/internal/admission"
	"roster/internal/app"
	"roster/internal/apptest"
	"roster/internal/testenv"
)

// balancer is the address from which a test plays a load balancer.
const balancer = "127.0.0.2"

func (s site) nginx(config string) {
	testenv.NginxForOneHost(s.t, config, s.listen, s.toRoster.Addr(), s.app)
}

func (s site) caddy(config string) {
	var options string
	if rest, hasOptions := strings.CutPrefix(config, "{\n"); hasOptions {
		options, config, _ = strings.Cut(adapt(s.t, rest, "192.0.2.10", balancer), "\n}\n")
	}
	config = regexp.MustCompile(`([\w.]*)example\.com`).ReplaceAllString(config, "http://${1}"+domain+s.port)
	config = strings.Replace(config, "host http://"+domain+s.port, "host "+domain, 1)
	testenv.Caddy(s.t, s.listen, options, adapt(s.t, config, "127.0.0.1:8080", s.toRoster.Addr(), "127.0.0.1:3000", s.app))
}

func (s site) traefik(config string) {
	config = adapt(s.t, config, "example.com", domain, "127.0.0.1:8080", s.toRoster.Addr(), "127.0.0.1:3000", s.app)
	testenv.Traefik(s.t, s.listen, config, "--entryPoints.web.forwardedHeaders.trustedIPs="+balancer)
	testenv.Eventually(s.t, "Traefik has its routes", func() bool { return s.visitor().open("/public/a").status != 404 })
}

type proxy struct {
	heading, language string
	start             func(site, string)
	// withoutRoster is the status of a guarded page while Roster is not running.
	withoutRoster int
}

var proxies = []proxy{{"nginx", "nginx", site.nginx, 503}, {"Caddy", "caddyfile", site.caddy, 502}, {"Traefik", "yaml", site.traefik, 500}}

// behindEachProxy starts a site for each recipe, and runs the test in front of it.
func behindEachProxy(t *testing.T, configure func(testing.TB) app.Config, test func(*testing.T, site, proxy)) {
	t.Parallel()
	for _, p := range proxies {
		t.Run(p.heading, func(t *testing.T) {
			t.Parallel()
			config := configure(t)
			config.BaseURL = "http://" + domain + ":PORT"
			s := newSite(t, config)
			p.start(s, recipe(t, p.heading, p.language))
			test(t, s, p)
		})
	}
}

// release1Forgeries are the headers that release 1's recipes drop.
var release1Forgeries = []string{"X-Roster-User-Id", "x-roster-username", "X-Roster-Email-Verified", "X_Roster_User_Id", "X-Roster_User-Id"}

// guardsTheApp is what every recipe, and release 1's too, must do.
func guardsTheApp(t *testing.T, s site, identity func() string, forged ...string) {
	s.visitor().post("/signup", details("ann")).at("/account")
	var v visitor
	for _, path := range []string{"/", "/users", "/reports/a%20b?year=2025&q=x%26y+z&lang=de&next=/other", "/%E6%8A%A5%E5%91%8A?q=%3F"} {
		v = s.visitor().forging(forged...)
		equal(t, "stranger's public page", v.open("/public/a").is(200).body, "/public/a[]")
		equal(t, "guarded page", v.open(path).at("/signin").submit("/signin", login("ann")).is(200).body, path+identity())
	}
	equal(t, "guarded form", v.post("/save", login("x")).is(200).body, "/save"+identity()+login("x").Encode())
	equal(t, "user's public page", v.open("/public/a").is(200).body, "/public/a[]")
	v.open("/broken").is(500)
	v.open("/forbidden").is(403)
	for _, path := range []string{"/forgot", "/account", "/signout", "/u/ann"} {
		v.open(path).at(path)
	}
	v.open("/.well-known/change-password").at("/account")
	v.open(s.link("ann@example.com")).at("/verify")

	v.post("/signout", login("")).at("/signin")
	v.open("/reports").at("/signin")
}

func TestRecipesGuardTheApp(t *testing.T) {
	behindEachProxy(t, apptest.Embedded, func(t *testing.T, s site, _ proxy) {
		identity := func() string { return s.identity("ann") }
		guardsTheApp(t, s, identity, append(release1Forgeries, "X-Roster-Email", "X_Roster_Email", "x.roster.email", "X.Roster.User.Id",
			"X-Roster-Two-Step", "X_Roster_Two_Step")...)

		stranger := s.visitor()
		equal(t, "the OpenAPI document", stranger.open("/openapi.json").is(200).header.Get("Content-Type"), "application/json")
		for _, path := range []string{"/public/a..b.png", "/public/a%20b?up=../x", "/public/.well-known/a;v=1"} {
			equal(t, "public page", stranger.open(path).is(200).body, path+"[]")
		}
		for _, path := range []string{
			`/public/..\reports`, `/public/a\..\..\reports`, "/public/..;/reports", "/public/..%5creports", "/public/a%5C..%5C..%5Creports",
			"/public/../reports", "/public/%2e%2e/reports", "/public/.%2E;/reports", "/public/..%2freports", "/public/a%2f..%2f..%2freports",
			"/public/%252e%252e/reports", "/public//../reports", "/PUBLIC/reports", "/publicity",
		} {
			if got := stranger.open(path); got.header.Get("X-From-App") != "" {
				t.Errorf("a stranger's %s reached the app as %s", path, got.body)
			}
		}
		for _, path := range []string{"/reports/../public/a", "/public%2fa", "/public%2F/a"} {
			if got := stranger.open(path); got.header.Get("X-From-App") != "" {
				equal(t, "what the app gets for "+path, got.body, "/public/a[]")
			}
		}
	})
}

func TestRelease1RecipesStillWork(t *testing.T) {
	t.Parallel()
	for file, start := range map[string]func(site, string){"nginx.conf": site.nginx, "Caddyfile": site.caddy} {
		t.Run(file, func(t *testing.T) {
			config := apptest.Embedded(t)
			config.BaseURL = "http://" + domain + ":PORT"
			s := newSite(t, config)
			start(s, readFile(t, "testdata/release1/"+file))
			identity := func() string {
				return strings.Replace(s.identity("ann"), " X-Roster-Email=ann@example.com X-Roster-Two-Step=false", "", 1)
			}
			guardsTheApp(t, s, identity, release1Forgeries...)

			v := s.visitor()
			v.post("/signin", login("ann")).at("/account")
			for _, header := range []string{"X-Roster-Email", "X-Roster-Two-Step"} {
				if got := v.forging(header).open("/reports"); strings.Contains(got.body, "forged") {
					t.Errorf("the app got %s", got.body)
				}
			}
		})
	}
}

func TestRecipesAskForTheConfirmation(t *testing.T) {
	strict := func(t testing.TB) app.Config {
		config := apptest.Embedded(t)
		config.Admission = admission.Config{RequireVerifiedEmail: true}
		return config
	}
	behindEachProxy(t, strict, func(t *testing.T, s site, _ proxy) {
		const path = "/reports?year=2025&page=2"
		v := s.visitor()
		v.open(path).at("/signin").submit("/signup", details("ann")).at("/account/confirm")
		confirmed := v.open(s.link("ann@example.com")).submit("/verify", login(""))
		equal(t, "page after the confirmation", confirmed.is(200).body, path+s.identity("ann"))
	})
}

func TestRecipesShowAnOutageAsOne(t *testing.T) {
	t.Parallel()
	config := apptest.Embedded(t)
	toRedis := testenv.Proxy(t, testenv.Redis(t).Addr())
	config.Redis, config.MySQL, config.BaseURL = "redis://"+toRedis.Addr(), testenv.Database(t), "http://"+domain+":PORT"
	for _, p := range proxies {
		t.Run(p.heading, func(t *testing.T) {
			s := newSite(t, config)
			p.start(s, recipe(t, p.heading, p.language))
			v := s.visitor()
			v.post("/signup", details(p.language)).at("/account")

			toRedis.Cut()
			equal(t, "Retry-After", v.open("/reports").is(503).header.Get("Retry-After"), "2")
			toRedis.Heal()
			must(t, s.AwaitReady(t.Context()))
			testenv.Eventually(t, "the visitor is still signed in", func() bool { return strings.HasPrefix(v.open("/reports").body, "/reports[X-") })

			s.toRoster.Cut()
			v.open("/reports").is(p.withoutRoster)
		})
	}
}

func TestRecipesKeepTheAddressBehindABalancer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has more than one loopback address")
	}
	trusting := func(t testing.TB) app.Config {
		config := apptest.Embedded(t)
		config.TrustedProxies = []string{"127.0.0.1", balancer}
		return config
	}
	behindEachProxy(t, trusting, func(t *testing.T, s site, _ proxy) {
		for name, test := range map[string]struct{ from, want string }{"ann": {balancer, "203.0.113.7"}, "eve": {"127.0.0.3", "127.0.0.3"}} {
			v := s.visitorFrom(test.from)
			v.header.Set("X-Forwarded-For", "203.0.113.7")
			shown := v.post("/signup", details(name)).at("/account").body
			equal(t, name+"'s session is from "+test.want, strings.Contains(shown, "<span>"+test.want+"</span>"), true)
		}
	})
}

func TestCaddyAndTraefikOnSubdomains(t *testing.T) {
	t.Parallel()
	rosterPaths := regexp.MustCompile(`\^/\(signup\S+\(/\|\$\)`)
	for p, hosts := range map[*proxy][]string{
		&proxies[1]: {"example.com {", "example.com, wiki.example.com {"},
		&proxies[2]: {"Host(`example.com`)\n", "Host(`example.com`) || Host(`wiki.example.com`)\n"},
	} {
		t.Run(p.heading, func(t *testing.T) {
			config := apptest.Embedded(t)
			config.BaseURL, config.CookieDomain = "http://"+domain+":PORT/auth", domain
			s := newSite(t, config)
			p.start(s, adapt(t, rosterPaths.ReplaceAllLiteralString(recipe(t, p.heading, p.language), "^/auth(/|$)"), hosts...))

			v, wiki := s.visitor(), "http://wiki."+domain+s.port
			arrived := v.open(wiki+"/page?a=1&b=2").at("/auth/signin").submit("/auth/signup", details("ann"))
			equal(t, "address", arrived.address.String(), wiki+"/page?a=1&b=2")
			equal(t, "the app's own /account", v.open("/account").body, "/account"+s.identity("ann"))
			equal(t, "the wiki's own /auth", v.open(wiki+"/auth/signin").body, "/auth/signin"+s.identity("ann"))
			v.post("/auth/signout", login("")).at("/auth/signin")
			v.open(wiki).at("/auth/signin")
		})
	}
}

func TestTheFirstFiveMinutes(t *testing.T) {
	t.Parallel()
	config := apptest.Embedded(t)
	config.BaseURL = adapt(t, regexp.MustCompile(`--base-url (\S+)`).FindStringSubmatch(recipe(t, "In five minutes", "sh"))[1], ":8000", ":PORT")
	s := newSite(t, config)
	testenv.Caddy(t, s.listen, "", adapt(t, recipe(t, "In five minutes", "caddyfile"), "127.0.0.1:8080", s.toRoster.Addr(), "localhost:8000", "localhost"+s.port))

	v := s.visitor().forging("X-Roster-Username", "X-Roster-Email")
	v.origin = "http://localhost" + s.port
	greeting := v.open("/reports").at("/auth/signin").submit("/auth/signup", details("ann"))
	equal(t, "page", greeting.address.Path+" "+greeting.body, "/reports Hello, ann. To sign out, open /auth/signout")
	v.open("/auth/signout").at("/auth/signout")
}
