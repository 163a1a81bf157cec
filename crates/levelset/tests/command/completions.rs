//! `levelset completions`.

use std::process::Command;

use crate::folder::Folder;

#[test]
fn each_shell_s_script_names_the_commands_and_their_options() {
    let folder = Folder::new();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = folder.run(&format!("completions {shell}"));
        for word in ["disentangle", "depends", "time-limit", "threads"] {
            assert!(script.contains(word), "{shell} lacks {word}");
        }
    }
    folder.refuses("completions csh", &["csh", "bash", "fish"]);
}

#[cfg(unix)]
#[test]
fn bash_offers_commands_choices_and_files_where_each_belongs() {
    let folder = Folder::with_formulas();
    folder.write("levelset.bash", folder.run("completions bash"));
    let offers = |line: &str| {
        let ask = format!(
            r#"source levelset.bash; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _levelset levelset "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"
            echo "${{COMPREPLY[@]}}""#
        );
        let mut bash = Command::new("bash");
        let output = bash.args(["-c", &ask]).current_dir(folder.path("")).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    assert_eq!(offers("levelset dis"), "disentangle distortion");
    assert_eq!(offers("levelset certify --lab"), "--labels");
    assert_eq!(offers("levelset embed --method is"), "isomap");
    assert_eq!(offers("levelset disentangle --depends de"), "depends.csv");
    assert_eq!(offers("levelset embed --color da"), "data.csv");
    assert_eq!(offers("levelset embed --seed da"), "da");
    assert_eq!(offers("levelset embed --out da"), "");
}
