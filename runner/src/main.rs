fn main() -> std::process::ExitCode {
    clivet::cli::main()
}
