package cli_test

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"roster/internal/apptest"
	"roster/internal/testenv"
)

// patientDial keeps the speed of a handshake out of these tests.
const patientDial = "?dial_timeout=1m"

// tlsFront puts TLS in front of a server, whatever that was built with.
type tlsFront struct {
	address     string
	certificate []byte // PEM
	connections atomic.Int64
}

func terminateTLS(t *testing.T, upstream string) *tlsFront {
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: issuer.TLS.Certificates})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	front := &tlsFront{
		address:     listener.Addr().String(),
		certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}),
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			front.connections.Add(1)
			server, err := net.Dial("tcp", upstream)
			if err != nil {
				return
			}
			go func() { _, _ = io.Copy(client, server); _ = client.Close() }()
			go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
		}
	}()
	return front
}

func TestTLSAndTheDocumentedACL(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rules, _ := strings.Cut(string(manual), "ACL SETUSER ")
	rules, _, _ = strings.Cut(rules, "\n")
	redis := testenv.Redis(t, append([]string{"--requirepass", "other", "--user"}, strings.Fields(rules)...)...)
	front := terminateTLS(t, redis.Addr())
	certificateFile := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(certificateFile, front.certificate, 0o600); err != nil {
		t.Fatal(err)
	}
	config := apptest.Embedded(t)
	config.Redis, config.MySQL = "rediss://roster:PASSWORD@"+front.address+patientDial, testenv.Database(t)

	install(t, config).run(1, "certificate", "serve")
	roster := install(t, config, "SSL_CERT_FILE="+certificateFile)
	server := roster.serve()
	server.signUp("ann")
	token := server.signIn(http.StatusCreated, "ann")
	server.want(http.StatusOK, "PUT", "/api/v1/me/profile", token, `{"bio":"Hello"}`)
	server.want(http.StatusAccepted, "POST", "/api/v1/email-verifications", token, "")
	roster.run(0, "agree", "verify")
}

// The certificate file is a pipe, so that the test sees when it is read.
func TestCertificatesAreReadBeforeTheDialTimeoutStarts(t *testing.T) {
	front := terminateTLS(t, testenv.Redis(t).Addr())
	certificateFile := filepath.Join(t.TempDir(), "ca.pem")
	if err := syscall.Mkfifo(certificateFile, 0o600); err != nil {
		t.Fatal(err)
	}
	config := apptest.Embedded(t)
	config.Redis, config.MySQL = "rediss://"+front.address+patientDial, testenv.Database(t)
	command := install(t, config, "SSL_CERT_FILE="+certificateFile).command("import", fileToImport(t, "none.csv", "username,email,password_hash\n"))
	command.Stderr = t.Output()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}

	var pipe *os.File
	testenv.Eventually(t, "Roster to open the certificate file", func() bool {
		var err error
		pipe, err = os.OpenFile(certificateFile, os.O_WRONLY|syscall.O_NONBLOCK, 0) // fails until there is a reader
		return err == nil
	})
	if front.connections.Load() > 0 {
		t.Error("Roster dialled before it had read the certificates")
	}
	if _, err := pipe.Write(front.certificate); err != nil {
		t.Error(err)
	}
	_ = pipe.Close()
	if err := command.Wait(); err != nil {
		t.Errorf("import: %v", err)
	}
}
