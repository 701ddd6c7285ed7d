package fake

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
)

// Payload is an archive that every work item of a job receives.
type Payload struct {
	Destination string // a subfolder, or ""
	Archive     string
	Link        string // replaces the link into storage
}

// Zip packs files as .NET does on Windows, with no Unix permissions.
func Zip(files ...File) string {
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	for _, f := range files {
		w, _ := archive.Create(f.Name) // writing to memory cannot fail
		io.WriteString(w, f.Content)
	}
	archive.Close()
	return packed.String()
}

const (
	payloadContainer = "helix-job-payloads"
	jobListName      = "job-list.json"
)

// payloadLink is signed even for a public job, as the links in real lists are.
func (h *Helix) payloadLink(j Job, kind, name string) string {
	return fmt.Sprintf("%s/%s/%s/%s/%s?%s", h.StorageURL, j.ID, payloadContainer, kind, url.PathEscape(name), signedQuery)
}

func (h *Helix) jobListLink(j Job) string {
	if j.hidden {
		return ""
	}
	return h.payloadLink(j, "list", jobListName)
}

func (h *Helix) payloadBlob(j Job, kind, name string) (content string, found bool) {
	name = strings.TrimSuffix(name, ".zip")
	switch kind {
	case "list":
		return "\uFEFF" + h.jobListJSON(j), j.ID != "" && name == jobListName
	case "item":
		it, found := j.item(name)
		return cmp.Or(it.Payload, it.defaultPayload()), found
	case "correlation":
		if n, err := strconv.Atoi(name); err == nil && n >= 0 && n < len(j.correlation()) {
			return j.correlation()[n].Archive, true
		}
	}
	return "", false
}

func (h *Helix) jobListJSON(j Job) string {
	var shared []string
	for n, p := range j.correlation() {
		link := cmp.Or(p.Link, h.payloadLink(j, "correlation", fmt.Sprintf("%d.zip", n)))
		shared = append(shared, quote(link)+":"+quote(p.Destination))
	}
	command := "$HELIX_CORRELATION_PAYLOAD/scripts/execute.sh"
	if strings.Contains(strings.ToLower(j.Queue), "windows") {
		command = `%HELIX_CORRELATION_PAYLOAD%\scripts\execute.cmd`
	}
	return array(j.Items, func(it Item) string {
		link := "null"
		if !it.NoPayload {
			link = quote(h.payloadLink(j, "item", it.Name+".zip"))
		}
		return fmt.Sprintf(`{"Command":%s,"CorrelationPayloadUrisWithDestinations":{%s},"PayloadUri":%s,"WorkItemId":%s,"TimeoutInSeconds":900}`,
			quote(cmp.Or(it.Command, command)), strings.Join(shared, ","), link, quote(it.Name))
	})
}

// correlation by default has the usual shape: a generated script at the root,
// which hands a tool in a subfolder to the item's own script.
func (j Job) correlation() []Payload {
	if j.Correlation != nil {
		return j.Correlation
	}
	return []Payload{
		{Archive: Zip(
			File{"scripts/execute.sh", "#!/bin/sh\n./RunTests.sh \"$HELIX_CORRELATION_PAYLOAD/runner/replay\"\n"},
			File{"scripts/execute.cmd", "@RunTests.cmd \"%HELIX_CORRELATION_PAYLOAD%\\runner\\replay.cmd\"\r\n"},
		)},
		{Destination: "runner", Archive: Zip(File{"replay", "#!/bin/sh\ncat \"$1\"\n"}, File{"replay.cmd", "@type %1\r\n"})},
	}
}

// defaultPayload ends as the item did, and prints what it printed.
func (it Item) defaultPayload() string {
	return Zip(
		File{"output.txt", it.Console},
		File{"RunTests.sh", fmt.Sprintf("#!/bin/sh\n\"$1\" output.txt\nexit %d\n", uint8(it.Exit))},
		File{"RunTests.cmd", fmt.Sprintf("@call %%1 output.txt\r\n@exit /b %d\r\n", it.Exit)},
	)
}
