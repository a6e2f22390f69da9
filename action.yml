name: clivet
description: Judge a command-line program against an output contract, with annotations, a job summary and reports
branding:
  icon: check-circle
  color: green

inputs:
  args:
    description: A clivet command and its arguments, as shell words. It may be run, audit, check, backoff, pace, report or certify
    default: run
  working-directory:
    description: Where clivet runs
    default: .
  reports:
    description: The path of the reports without an ending; .json, .xml, .md and .html are added
    default: clivet-reports/report
  summary:
    description: Whether to add the Markdown report to the job summary
    default: "true"

outputs:
  verdict:
    description: pass, partial or fail; empty when clivet wrote no report
    value: ${{ steps.judge.outputs.verdict }}
  exit-code:
    description: clivet's exit code, which is also that of the step
    value: ${{ steps.judge.outputs.exit-code }}

runs:
  using: composite
  steps:
    - name: Install clivet
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/install.sh"'
      env:
        CLIVET_REPOSITORY: ${{ github.action_repository }}
        CLIVET_REF: ${{ github.action_ref }}
    - name: Judge
      id: judge
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/.github/action/judge.sh"'
      env:
        CLIVET_ARGS: ${{ inputs.args }}
        CLIVET_REPORTS: ${{ inputs.reports }}
        CLIVET_SUMMARY: ${{ inputs.summary }}
