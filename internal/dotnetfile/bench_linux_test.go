package dotnetfile

import (
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

// BenchmarkLargeBinlog gives the peak resident memory of the whole command. Each text is a record
// of its own, and the last error uses the very first.
func BenchmarkLargeBinlog(b *testing.B) {
	const size, limit = 200 << 20, 150
	hlx := filepath.Join(b.TempDir(), "hlx")
	if out, err := exec.Command("go", "build", "-o", hlx, "../../cmd/hlx").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	random := rand.New(rand.NewPCG(1, 2))
	paths := func(log *fake.Binlog) {
		path := fmt.Sprintf("/mnt/vss/_work/1/s/artifacts/obj/Widget.%x/Release/net10.0/%x.dll", random.Uint32(), random.Uint64())
		log.Record(11, fake.Varints(0x4, log.Text(path)))
	}
	for _, c := range []struct {
		name     string
		isPacked bool // the size is that of the file, and not of its content
		errors   int
		more     func(*fake.Binlog)
	}{
		{"200MB-packed", true, 100, paths},
		{"200MB-unpacked-tiny-texts", false, 100, func(log *fake.Binlog) { log.Text("ab") }},
		{"200MB-unpacked-most-errors", false, 9_999, paths},
	} {
		b.Run(c.name, func(b *testing.B) {
			file := expect.Must(os.Create(filepath.Join(b.TempDir(), "large.binlog")))
			defer file.Close()
			packer, log := expect.Must(gzip.NewWriterLevel(file, gzip.BestSpeed)), fake.NewBinlog(26, 18)
			first, records, unpacked, packed := log.Text("The very first text"), 0, int64(0), int64(0)
			for packed < size && (c.isPacked || unpacked < size) {
				for ; log.Len() < 1<<20; records++ {
					c.more(log)
				}
				unpacked += expect.Must(log.WriteTo(packer))
				packed = expect.Must(file.Stat()).Size()
			}
			log.Record(9, fake.Varints(0x4, first, 0, log.Text("CS1"), log.Text("First.cs"), 0, 1, 1, 0, 0))
			for i := range c.errors {
				log.Error(fake.BuildError{Message: fmt.Sprintf("The name 'port%d' does not exist", i), Code: "CS0103", File: "src/Dial.cs", Line: i + 1, Project: "src/Widget.csproj"})
			}
			log.Finish(false)
			if expect.Must(log.WriteTo(packer)); packer.Close() != nil {
				b.Fatal("the file could not be written")
			}
			peak := 0.0
			for b.Loop() {
				cmd := exec.Command("bash", "-c", `. ../../.ci/loopback.sh; exec "$@"`, "bash", hlx, "diagnose", file.Name())
				if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "The very first text") || strings.Contains(string(out), "Only part") {
					b.Fatalf("%v: %s", err, out)
				}
				peak = max(peak, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
				b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
			}
			b.ReportMetric(peak, "resident-MB")
			b.ReportMetric(float64(packed>>20), "file-MB")
			b.ReportMetric(float64(unpacked>>20), "unpacked-MB")
			b.ReportMetric(float64(records)/1e6, "million-texts")
			if peak >= limit {
				b.Errorf("it took %.0f MB", peak)
			}
		})
	}
}
