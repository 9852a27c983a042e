// The inbox's own words. All but the English are model-translated.

const WORDS = {
  en: {
    title: "Notifications", unread: "# unread", markAllRead: "Mark all read", markRead: "Mark as read",
    markUnread: "Mark as unread", topic: "Topic", allTopics: "All topics", showAll: "Show all",
    empty: "You're all caught up.", more: "Show older", close: "Close", pinned: "Pinned", dismiss: "Dismiss",
    info: "Information", warning: "Warning", critical: "Critical", alertsOn: "Notify me in this browser",
    alertsOff: "Stop push in this browser", connecting: "Connecting…", lost: "Reconnecting…",
    expired: "Reload the page to see what is new.", failed: "That did not work. Please try again.",
    blocked: "This browser's settings block notifications.",
  },
  de: {
    title: "Benachrichtigungen", unread: "# ungelesen", markAllRead: "Alle gelesen",
    markRead: "Als gelesen markieren", markUnread: "Als ungelesen markieren", topic: "Thema",
    allTopics: "Alle Themen", showAll: "Alle anzeigen", empty: "Es gibt nichts Neues.", more: "Ältere anzeigen",
    close: "Schließen", pinned: "Angeheftet", dismiss: "Ausblenden", info: "Information", warning: "Warnung",
    critical: "Kritisch", alertsOn: "In diesem Browser benachrichtigen",
    alertsOff: "Push in diesem Browser beenden", connecting: "Verbindung wird hergestellt…",
    lost: "Verbindung wird erneuert…", expired: "Laden Sie die Seite neu, um Neues zu sehen.",
    failed: "Das hat nicht geklappt. Bitte erneut versuchen.",
    blocked: "Dieser Browser blockiert Benachrichtigungen.",
  },
  es: {
    title: "Notificaciones", unread: "# sin leer", markAllRead: "Marcar todo leído", markRead: "Marcar como leída",
    markUnread: "Marcar como no leída", topic: "Tema", allTopics: "Todos los temas", showAll: "Mostrar todo",
    empty: "Estás al día.", more: "Ver anteriores", close: "Cerrar", pinned: "Fijadas", dismiss: "Descartar",
    info: "Información", warning: "Advertencia", critical: "Crítico", alertsOn: "Avisarme en este navegador",
    alertsOff: "Desactivar push en este navegador", connecting: "Conectando…", lost: "Reconectando…",
    expired: "Recarga la página para ver las novedades.", failed: "No ha funcionado. Inténtalo de nuevo.",
    blocked: "Este navegador bloquea las notificaciones.",
  },
  fr: {
    title: "Notifications", unread: "non lues : #", markAllRead: "Tout marquer lu", markRead: "Marquer comme lue",
    markUnread: "Marquer comme non lue", topic: "Sujet", allTopics: "Tous les sujets", showAll: "Tout afficher",
    empty: "Vous êtes à jour.", more: "Voir les précédentes", close: "Fermer", pinned: "Épinglées",
    dismiss: "Ignorer", info: "Information", warning: "Avertissement", critical: "Critique",
    alertsOn: "Me prévenir dans ce navigateur", alertsOff: "Arrêter le push dans ce navigateur",
    connecting: "Connexion…", lost: "Reconnexion…", expired: "Rechargez la page pour voir les nouveautés.",
    failed: "Cela n’a pas fonctionné. Réessayez.", blocked: "Ce navigateur bloque les notifications.",
  },
  pt: {
    title: "Notificações", unread: "# por ler", markAllRead: "Marcar tudo lido", markRead: "Marcar como lida",
    markUnread: "Marcar como não lida", topic: "Tópico", allTopics: "Todos os tópicos", showAll: "Mostrar tudo",
    empty: "Tudo em dia.", more: "Ver anteriores", close: "Fechar", pinned: "Fixadas", dismiss: "Dispensar",
    info: "Informação", warning: "Aviso", critical: "Crítico", alertsOn: "Avisar neste navegador",
    alertsOff: "Desativar push neste navegador", connecting: "Conectando…", lost: "Reconectando…",
    expired: "Recarregue a página para ver as novidades.", failed: "Não funcionou. Tente novamente.",
    blocked: "Este navegador bloqueia as notificações.",
  },
  ja: {
    title: "通知", unread: "未読 # 件", markAllRead: "すべて既読にする", markRead: "既読にする", markUnread: "未読にする", topic: "トピック",
    allTopics: "すべてのトピック", showAll: "すべて表示", empty: "新しい通知はありません。", more: "以前の通知を表示", close: "閉じる", pinned: "固定",
    dismiss: "非表示にする", info: "情報", warning: "警告", critical: "重大", alertsOn: "このブラウザで通知を受け取る",
    alertsOff: "このブラウザのプッシュ通知を停止", connecting: "接続中…", lost: "再接続中…", expired: "ページを再読み込みしてください。",
    failed: "失敗しました。もう一度お試しください。", blocked: "このブラウザでは通知がブロックされています。",
  },
  zh: {
    title: "通知", unread: "# 条未读", markAllRead: "全部标为已读", markRead: "标为已读", markUnread: "标为未读", topic: "主题",
    allTopics: "所有主题", showAll: "显示全部", empty: "没有新通知。", more: "显示更早的通知", close: "关闭", pinned: "置顶", dismiss: "忽略",
    info: "信息", warning: "警告", critical: "严重", alertsOn: "在此浏览器中通知我", alertsOff: "停止此浏览器的推送", connecting: "正在连接…",
    lost: "正在重新连接…", expired: "请刷新页面以查看新内容。", failed: "操作失败，请重试。", blocked: "此浏览器已屏蔽通知。",
  },
  ar: {
    title: "الإشعارات", unread: "غير المقروءة: #", markAllRead: "تحديد الكل كمقروء", markRead: "تحديد كمقروء",
    markUnread: "تحديد كغير مقروء", topic: "الموضوع", allTopics: "كل المواضيع", showAll: "عرض الكل",
    empty: "لا توجد إشعارات جديدة.", more: "عرض الأقدم", close: "إغلاق", pinned: "المثبّتة", dismiss: "تجاهل",
    info: "معلومة", warning: "تحذير", critical: "حرج", alertsOn: "نبّهني في هذا المتصفح",
    alertsOff: "إيقاف الإشعارات في هذا المتصفح", connecting: "جارٍ الاتصال…", lost: "جارٍ إعادة الاتصال…",
    expired: "أعد تحميل الصفحة لرؤية الجديد.", failed: "لم ينجح ذلك. حاول مرة أخرى.",
    blocked: "هذا المتصفح يحظر الإشعارات.",
  },
};

// `own` replaces any of them, or brings another language.
export function wordsFor(lang, own) {
  const locale = parsed(lang);
  const known = WORDS[locale.language];
  return { ...(known ?? WORDS.en), locale: known || own ? locale : "en", ...own };
}

function parsed(lang) {
  try {
    return new Intl.Locale(lang.replace("_", "-"));
  } catch {
    return new Intl.Locale("en");
  }
}
