package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"roster/models"
)

// version is set by the release script. Otherwise Go's own record of the build is used.
var version string

type versionCommand struct{}

func (versionCommand) Run(in invocation) error {
	recorded := "(devel)"
	if build, ok := debug.ReadBuildInfo(); ok {
		recorded = cmp.Or(build.Main.Version, recorded)
	}
	return in.printf("roster %s (data format %d, %s, %s/%s)\n",
		cmp.Or(version, recorded), models.Format, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
