name: hlx
description: Says why CI is red, and whether the change did it
inputs:
  token:
    description: The token that reads the run, and that writes the comment and the re-run
    default: ${{ github.token }}
  comment:
    description: Whether to keep one comment up to date on the pull request
    default: "false"
  comment-author:
    description: The login of the token, by which the comment is found again
    default: github-actions[bot]
  rerun:
    description: Whether to re-run the failed jobs once if every cause is flaky or infrastructure. Needs the workflow_run event
    default: "false"
  budget:
    description: The most bytes of the diagnosis
    default: "16384"
outputs:
  blocked:
    description: '"false" if nothing in the run blocks the change. "true" if something does, or if hlx could not answer'
    value: ${{ steps.hlx.outputs.blocked != 'false' }}
runs:
  using: composite
  steps:
    - id: hlx
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/internal/action/run.sh"
      env:
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_COMMENT_AUTHOR: ${{ inputs.comment-author }}
        INPUT_RERUN: ${{ inputs.rerun }}
        INPUT_BUDGET: ${{ inputs.budget }}
        HLX_JOB_ID: ${{ job.check_run_id || env.HLX_JOB_ID }}
