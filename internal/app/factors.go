package app

import (
	"fmt"
	"path/filepath"

	"roster/internal/embedded"
	"roster/internal/passkeys"
	"roster/internal/totp"
)

// loadFactors prepares passkeys and authenticator apps, and says why either is not offered.
func (a *App) loadFactors() (err error) {
	if a.passkeys, err = passkeys.NewSite(a.brand.Name(), a.site.baseURL, a.site.corsOrigins); err != nil {
		return fmt.Errorf("passkeys: %w", err)
	}
	if a.passkeys == nil {
		a.log.Info("passkeys are not offered: browsers need --base-url to be https with a host name, or localhost")
	}
	if a.folder != nil {
		// It comes last, so a key from the flag seals, and this one still opens what it sealed.
		text, err := embedded.SecretKey(a.config.DataDir, totp.NewKey())
		if err != nil {
			return err
		}
		kept, err := totp.ParseKeys(text)
		if err != nil || kept == nil {
			return fmt.Errorf("%s holds no key of 32 bytes in base64: put its copy back, or delete it to make a new one",
				filepath.Join(a.config.DataDir, embedded.SecretKeyFile))
		}
		a.secretKeys = append(a.secretKeys, kept...)
	}
	if a.secretKeys == nil {
		a.log.Info("authenticator apps are not offered: " + totp.HowToMakeAKey)
	}
	return nil
}
