# Reads a post a line. Answers with its hashtags, one a line, and then EOS.
set -f
while read -r post; do
    for word in $post; do
        case $word in "#"?*) printf '%s\n' "$word" ;; esac
    done
    echo EOS
done
