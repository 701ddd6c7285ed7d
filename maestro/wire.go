package maestro

import (
	"encoding/json"
	"time"

	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/logtext"
)

type wireChannel struct {
	ID                   int
	Name, Classification string
}

type wireDefaultChannel struct {
	ID                 int
	Repository, Branch string
	Channel            wireChannel
	Enabled            bool
}

type wireBuild struct {
	ID, AzureDevOpsBuildID, Staleness        int
	Commit, AzureDevOpsBuildNumber           string
	AzureDevOpsAccount, AzureDevOpsProject   string
	AzureDevOpsRepository, AzureDevOpsBranch string
	GitHubRepository, GitHubBranch           string
	DateProduced                             httpx.Time
	Released, Stable                         bool
	Channels                                 []wireChannel
	Dependencies                             []struct {
		BuildID                  int
		IsProduct                bool
		TimeToInclusionInMinutes float64
	}
	Incoherencies []struct{ Name, Version, Repository, Commit string }
}

type wireSubscription struct {
	ID                                               string
	Channel                                          wireChannel
	SourceRepository, TargetRepository, TargetBranch string
	SourceDirectory, TargetDirectory                 string
	Enabled, SourceEnabled                           bool
	LastAppliedBuild                                 *wireBuild
	ExcludedAssets                                   []string
	Policy                                           struct {
		Batchable       bool
		UpdateFrequency string
		MergePolicies   []wirePolicy
	}
}

type wirePolicy struct {
	Name string
	// Each policy has properties of its own, of any shape.
	Properties json.RawMessage
}

func ignoredChecks(policies []wirePolicy) (names []string) {
	for _, policy := range policies {
		var known struct{ IgnoreChecks []string }
		if json.Unmarshal(policy.Properties, &known) == nil {
			names = append(names, each(known.IgnoreChecks, shown)...)
		}
	}
	return names
}

type wireOutcome struct {
	OperationID, SubscriptionID, Message, Type, PRURL string
	SourceRepository, TargetRepository, TargetBranch  string
	BuildID                                           int
	Date                                              httpx.Time
}

type wirePullRequest struct {
	ID, URL, TargetBranch, HeadBranch              string
	Channel                                        wireChannel
	SourceEnabled                                  bool
	CreationDate, LastUpdate, LastCheck, NextCheck httpx.Time
	NextBuildsToApply                              map[string]int
	Updates                                        []struct {
		SourceRepository, SubscriptionID string
		BuildID                          int
	}
}

type wireCodeflow struct {
	MappingName, RepositoryURL, RepositoryBranch string
	ForwardFlow, Backflow                        *wireFlow
}

type wireFlow struct {
	Subscription            *wireSubscription
	ActivePullRequest       *wirePullRequest
	NewestBuildID           int
	NewestBuildDate         httpx.Time
	LatestOutcome           *wireOutcome
	HasFailingCodeflowCheck bool
}

func shown(text string) string { return logtext.Field(text) }

// link drops anything but a web address.
func link(text string) string {
	if _, err := httpx.ParseURL(text); err != nil {
		return ""
	}
	return shown(text)
}

func minute(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
